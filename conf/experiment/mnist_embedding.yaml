# @package _global_
# MNIST in two dimensions, by the centroid-encoder beside PCA and the autoencoder (the thesis's figures 5.4 and 5.5).
#   layerwise train +experiment=mnist_embedding
experiment: mnist_embedding
data: {validation: 10000}
network: {hidden: [500, 250, 125], bottleneck: 2}
target: centroid
compare_autoencoder: true
