"""An RBM on the previous layer's codes, trained by contrastive divergence and then unrolled into a pair."""

import torch
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.config.protocol import Activation
from layerwise.nn.layers import Dense
from layerwise.nn.moments import Moments
from layerwise.nn.objectives import activity, squared_distances
from layerwise.nn.rbm import RBM
from layerwise.nn.rows import Index, Rows
from layerwise.stages.base import Batch, Stage
from layerwise.stages.inputs import Inputs
from layerwise.stages.optimizers import compares_losses
from layerwise.stages.problem import Problem

SAMPLED_ROWS = 2000  # for the visible units' mean and spread


class RBMStage(Stage):
    """Units are binary where the network's are sigmoid or tanh, Gaussian where they are linear, and else rectified."""

    backpropagates = uses_labels = False
    chain: Tensor
    gain: Tensor  # visible units = gain × the stage's inputs + shift
    shift: Tensor

    def __init__(self, problem: Problem, depth: int, gibbs_steps: int, persistent: bool) -> None:
        encoder, decoder = problem.network.encoder[depth - 1], problem.network.decoder[depth - 1]
        if not (isinstance(encoder, Dense) and isinstance(decoder, Dense)):
            raise InputError("An RBM unrolls into dense layers only: use another method with this network.")
        protocol, (visible, hidden) = problem.protocol, encoder.matrix.shape
        rbm = RBM(visible, hidden, _units(decoder.activation), _units(encoder.activation))
        recipe = protocol.rbm if rbm.visible_units == rbm.hidden_units == "sigmoid" else protocol.gaussian_rbm
        if compares_losses(recipe.optimizer) or recipe.adversarial or recipe.code_noise:
            raise InputError(
                "An RBM has no loss to evaluate: it needs an optimizer such as SGD, and no adversarial or code_noise."
            )
        super().__init__(problem, f"rbm_{depth}", "pretrain", recipe, [rbm], depth - 1, depth)
        self.rbm, self.encoder, self.decoder = rbm, encoder, decoder
        self.gibbs_steps, self.persistent = gibbs_steps, persistent
        self.register_buffer("chain", torch.zeros(self.budget.batch_size, hidden))
        self.register_buffer("gain", torch.ones(visible))
        self.register_buffer("shift", torch.zeros(visible))

    def begin(self, generator: torch.Generator) -> None:
        super().begin(generator)
        with torch.no_grad():
            inputs = self.inputs["training"][self.problem.train.rows.sample(SAMPLED_ROWS)]
            self._choose_visible_units(Moments.of(Rows(inputs, inputs.device)))
            self.rbm.weight.copy_(self.encoder.weight)
            if self.problem.protocol.informed_start:
                self.rbm.centre(self._visible(inputs.mean(0)))
            self.chain.copy_(self.rbm.hidden_means(self._visible(inputs[:1])))

    def end(self) -> None:
        super().end()
        self.unroll()

    def backward_pass(self, batch: Batch) -> Tensor:
        with torch.no_grad(), self.products.applied():
            visible = self._visible(batch.inputs)
            hidden = self.rbm.hidden_means(visible)
            origin = self.chain if self.persistent else hidden
            fantasy = self.rbm.gibbs(origin, self.gibbs_steps, self.generator, exact=self.persistent)
            self.rbm.contrast((visible, hidden), fantasy)
            if self.persistent:
                self.chain.copy_(fantasy[1])
            # There is no loss to show, so show the error of a reconstruction, which a persistent chain is not.
            shown = self.rbm.visible_means(hidden) if self.persistent else fantasy[0]
        if self.sparsity:
            (self.sparsity * activity(self.rbm.hidden_means(visible))).backward(inputs=self.trained)
        return (shown - visible).square_().sum() / len(visible)

    def errors(self, source: Inputs, index: Index) -> Tensor:
        visible = self._visible(source[index])
        return squared_distances(self.rbm.visible_means(self.rbm.hidden_means(visible)), visible)

    @torch.no_grad()
    def unroll(self) -> None:
        """Make the pair compute the RBM's mean-field pass up and down, in the network's own units."""
        rbm, stretch = self.rbm, _stretch(self.encoder.activation)
        gain, shift = self._visible_input_to_decoder()
        silent_code = torch.full_like(rbm.hidden_bias, 1 - 1 / stretch)[None]
        self.decoder.matrix.copy_(rbm.weight.T / stretch * gain)
        self.decoder.bias.copy_(rbm.visible_input(silent_code)[0] * gain + shift)
        # Last, so that with tied weights it is the codes that are exact.
        self.encoder.weight.copy_(self.gain[:, None] * rbm.weight / stretch)
        self.encoder.bias.copy_(rbm.hidden_input(self.shift[None])[0] / stretch)

    def _visible(self, inputs: Tensor) -> Tensor:
        return torch.addcmul(self.shift, inputs, self.gain)

    def _choose_visible_units(self, inputs: Moments) -> None:
        if self.rbm.visible_units == "linear":  # which have unit variance
            self.gain.copy_(inputs.variance.mean().clamp(min=1e-12).rsqrt())
            self.shift.copy_(-inputs.mean * self.gain)
        elif self.start == 0:  # the data's own values
            self.gain.copy_(self.model.inputs.spread)
            self.shift.copy_(self.model.inputs.center)
        else:
            self.gain.fill_(1 / _stretch(self.decoder.activation))
            self.shift.copy_(1 - self.gain)

    def _visible_input_to_decoder(self) -> tuple[Tensor | float, Tensor | float]:
        if self.rbm.visible_units != "linear":
            return 1 / _stretch(self.decoder.activation), 0.0
        gain, shift = 1 / self.gain, -self.shift / self.gain
        if self.start:
            return gain, shift
        inputs, outputs = self.model.inputs, self.model.outputs
        return gain * inputs.spread / outputs.spread, outputs(inputs.restore(shift))


def _units(activation: Activation) -> Activation:
    return "sigmoid" if activation == "tanh" else activation


def _stretch(activation: Activation) -> float:
    """An RBM unit with input a and mean p is the network's unit with input a / k and output k p - (k - 1)."""
    return 2 if activation == "tanh" else 1
