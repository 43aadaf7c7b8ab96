# The network grows a pair at a time against its final target; the outer pairs stay frozen.
name: freeze
_target_: layerwise.pretrain.freeze.freeze
