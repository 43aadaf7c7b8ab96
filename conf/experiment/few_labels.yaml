# @package _global_
# Accuracy against the number of labels, by pre-training method, with and without pseudo-labels.
# Pre-training sees every row, labelled or not.
#   layerwise train +experiment=few_labels -m
experiment: few_labels
target: none
classify: true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.labels_per_class: 3,10,30,100
      pretrain: none,stacked,denoising
      protocol.pseudo_labels: false,true
      data.split_seed: range(5)
