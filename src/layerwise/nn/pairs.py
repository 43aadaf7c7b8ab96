"""The interface of an encoder layer with its decoder layer, and our convolutional pair."""

from torch import nn

from layerwise.common.errors import InputError


class Pair(nn.Module):
    """Is built from `shape`, (features,) or (channels, height, width), and its `width` in network.hidden.

    `encoder` maps a batch of that shape to any other, and `decoder` maps it back. Both end before their activation,
    which the network adds: `activation` if the pair has one, and otherwise protocol.activation.
    """

    encoder: nn.Module
    decoder: nn.Module
    activation: nn.Module


class ConvPair(Pair):
    """A strided convolution with `width` channels, which halves each side, and its transpose."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        if len(shape) != 3:
            raise InputError(
                "network=conv needs images: give their shape as data.image_shape (in Python, image_shape)."
            )
        channels, rows, columns = shape
        if min(rows, columns) < 2:
            raise InputError("Each convolution halves the image, and these leave nothing: shorten network.hidden.")
        encoder = nn.Conv2d(channels, width, 4, stride=2, padding=1)
        decoder = nn.ConvTranspose2d(width, channels, 4, stride=2, padding=1, output_padding=(rows % 2, columns % 2))
        for layer, fan_in in (encoder, 16 * channels), (decoder, 4 * width):
            nn.init.normal_(layer.weight, std=fan_in**-0.5)
        self.encoder, self.decoder = encoder, decoder
