# @package _global_
# Layer-freeze pre-training at several widths of the code, on three chunks.
#   layerwise train +experiment=bottleneck_widths -m
defaults:
  - override /pretrain: freeze

experiment: bottleneck_widths
network: {hidden: [1000, 500, 250]}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      network.bottleneck: 2,3,10,20,30,50
      data.chunk: range(3)
