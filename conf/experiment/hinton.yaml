# @package _global_
# Hinton and Salakhutdinov's autoencoder of MNIST, as they trained it.
#   layerwise train +experiment=hinton
defaults:
  - override /pretrain: rbm
  - override /protocol: hinton

experiment: hinton
network: {hidden: [1000, 500, 250], bottleneck: 30}
published:
  - {source: Hinton and Salakhutdinov, metric: test/sse, value: 3.00}
