# Like stacked, but each pair reconstructs clean codes from corrupted ones.
name: denoising
_target_: layerwise.pretrain.denoising.denoising
corruption: masking  # or gaussian
level: 0.5           # the share of inputs zeroed, or the deviation of the noise
