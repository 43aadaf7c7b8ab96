# @package _global_
# Hinton and Salakhutdinov's network on all of MNIST, trained our way.
#   layerwise train +experiment=mnist_autoencoder
experiment: mnist_autoencoder
network: {hidden: [1000, 500, 250], bottleneck: 30}
published:
  - {source: Hinton and Salakhutdinov, metric: test/sse, value: 3.00}
