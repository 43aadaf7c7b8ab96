# Each pair learns, as a shallow autoencoder, to reconstruct the previous layer's codes.
name: stacked
_target_: layerwise.pretrain.stacked.stacked
