# @package _global_
# The thesis's three methods on all of MNIST, for their fine-tuning curves (its figure 5.3).
# With protocol=thesis, add protocol.finetune.patience=null: these runs do not stop early.
#   layerwise train +experiment=learning_curves -m
experiment: learning_curves
network: {hidden: [1000, 500, 250], bottleneck: 30}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      pretrain: freeze,no_freeze,stacked
