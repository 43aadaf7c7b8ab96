# Each new layer learns the classes through a softmax head of its own, which is then discarded.
name: supervised
_target_: layerwise.pretrain.supervised.supervised
