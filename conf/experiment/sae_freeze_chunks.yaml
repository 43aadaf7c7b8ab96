# @package _global_
# The main job: layer-freeze pre-training on each of the thesis's ten chunks (its table 5.4).
#   python -m src.train +experiment=sae_freeze_chunks -m
defaults:
  - override /pretrain: freeze

experiment: sae_freeze_chunks
network: {hidden: [1000, 500, 250], bottleneck: 30}
published:
  - {source: thesis, metric: test/sse, value: 16.70, where: {pretrain: freeze}}
  - {source: thesis, metric: pretrain/test/sse, value: 26.29, where: {pretrain: freeze}}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.chunk: range(10)
