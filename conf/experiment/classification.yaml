# @package _global_
# 784-500-x-10 from an autoencoder, from a centroid-encoder and from nothing (the thesis's tables 5.7 to 5.11).
# The thesis standardises the pixels: with protocol=thesis, add protocol.scaling=standard.
#   layerwise train +experiment=classification -m
experiment: classification
data: {validation: 10000}
network: {hidden: [500]}
classify: true
published:
  - {source: thesis, metric: softmax/test/accuracy, value: 0.5992, where: {target: input, network.bottleneck: 3}}
  - {source: thesis, metric: test/accuracy, value: 0.9595, where: {target: input, network.bottleneck: 3}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.9568, where: {target: centroid, network.bottleneck: 3}}
  - {source: thesis, metric: test/accuracy, value: 0.9568, where: {target: centroid, network.bottleneck: 3}}
  - {source: thesis, metric: test/accuracy, value: 0.6735, where: {target: none, network.bottleneck: 3}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.824, where: {target: input, network.bottleneck: 10}}
  - {source: thesis, metric: test/accuracy, value: 0.9717, where: {target: input, network.bottleneck: 10}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.9718, where: {target: centroid, network.bottleneck: 10}}
  - {source: thesis, metric: test/accuracy, value: 0.9772, where: {target: centroid, network.bottleneck: 10}}
  - {source: thesis, metric: test/accuracy, value: 0.9787, where: {target: none, network.bottleneck: 10}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.8816, where: {target: input, network.bottleneck: 20}}
  - {source: thesis, metric: test/accuracy, value: 0.9752, where: {target: input, network.bottleneck: 20}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.9752, where: {target: centroid, network.bottleneck: 20}}
  - {source: thesis, metric: test/accuracy, value: 0.9778, where: {target: centroid, network.bottleneck: 20}}
  - {source: thesis, metric: test/accuracy, value: 0.9813, where: {target: none, network.bottleneck: 20}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.9072, where: {target: input, network.bottleneck: 40}}
  - {source: thesis, metric: test/accuracy, value: 0.9738, where: {target: input, network.bottleneck: 40}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.9758, where: {target: centroid, network.bottleneck: 40}}
  - {source: thesis, metric: test/accuracy, value: 0.9798, where: {target: centroid, network.bottleneck: 40}}
  - {source: thesis, metric: test/accuracy, value: 0.9825, where: {target: none, network.bottleneck: 40}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.9195, where: {target: input, network.bottleneck: 80}}
  - {source: thesis, metric: test/accuracy, value: 0.9796, where: {target: input, network.bottleneck: 80}}
  - {source: thesis, metric: softmax/test/accuracy, value: 0.9725, where: {target: centroid, network.bottleneck: 80}}
  - {source: thesis, metric: test/accuracy, value: 0.9796, where: {target: centroid, network.bottleneck: 80}}
  - {source: thesis, metric: test/accuracy, value: 0.9824, where: {target: none, network.bottleneck: 80}}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      target: input,centroid,none
      network.bottleneck: 3,10,20,40,80
      seed: range(3)
