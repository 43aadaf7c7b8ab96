# Each pair starts from an RBM, then learns against the final target with the outer pairs frozen.
name: rbm_grow
_target_: layerwise.pretrain.rbm_grow.rbm_grow
gibbs_steps: 1     # the k of CD-k
persistent: false  # keep the chain between batches
