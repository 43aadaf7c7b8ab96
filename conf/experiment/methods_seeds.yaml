# @package _global_
# The thesis's three methods, and no pre-training, from ten seeds on one chunk (its tables 5.1 to 5.3).
#   layerwise train +experiment=methods_seeds -m
experiment: methods_seeds
data: {chunk: 0}
network: {hidden: [1000, 500, 250], bottleneck: 30}
published:
  - {source: thesis, metric: pretrain/test/sse, value: 26.06, where: {pretrain: freeze}}
  - {source: thesis, metric: test/sse, value: 16.58, where: {pretrain: freeze}}
  - {source: thesis, metric: pretrain/test/sse, value: 32.45, where: {pretrain: no_freeze}}
  - {source: thesis, metric: test/sse, value: 19.87, where: {pretrain: no_freeze}}
  - {source: thesis, metric: pretrain/test/sse, value: 40.06, where: {pretrain: stacked}}
  - {source: thesis, metric: test/sse, value: 19.59, where: {pretrain: stacked}}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      pretrain: freeze,no_freeze,stacked,none
      seed: range(10)
