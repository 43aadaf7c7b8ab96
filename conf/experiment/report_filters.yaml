# @package _global_
# One layer of 100 units, for its filters after the first and tenth epoch (the report's figures 10 to 15).
#   layerwise train +experiment=report_filters -m
defaults:
  - override /protocol: toolbox

experiment: report_filters
data: {validation: 10000}
network: {hidden: [], bottleneck: 100}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      pretrain: rbm,stacked,denoising
