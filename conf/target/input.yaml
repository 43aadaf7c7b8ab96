# An autoencoder: each row decodes to itself.
name: input
_target_: layerwise.targets.input.Input
decodes_to: rows
