# The network grows a pair at a time against its final target; every pair keeps learning.
name: no_freeze
_target_: layerwise.pretrain.no_freeze.no_freeze
