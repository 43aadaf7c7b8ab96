# No pre-training: the whole network learns from its random start.
name: none
_target_: layerwise.pretrain.none.none
