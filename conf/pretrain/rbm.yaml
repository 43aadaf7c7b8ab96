# Each pair is unrolled from a restricted Boltzmann machine on the previous layer's codes.
name: rbm
_target_: layerwise.pretrain.rbm.rbm
gibbs_steps: 1     # the k of CD-k
persistent: false  # keep the chain between batches
