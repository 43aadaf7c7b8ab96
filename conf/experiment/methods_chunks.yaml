# @package _global_
# The thesis's three methods, and no pre-training, on each of its ten chunks (its tables 5.4 to 5.6).
#   layerwise train +experiment=methods_chunks -m
experiment: methods_chunks
network: {hidden: [1000, 500, 250], bottleneck: 30}
published:
  - {source: thesis, metric: pretrain/test/sse, value: 26.29, where: {pretrain: freeze}}
  - {source: thesis, metric: test/sse, value: 16.70, where: {pretrain: freeze}}
  - {source: thesis, metric: pretrain/test/sse, value: 34.05, where: {pretrain: no_freeze}}
  - {source: thesis, metric: test/sse, value: 19.66, where: {pretrain: no_freeze}}
  - {source: thesis, metric: pretrain/test/sse, value: 40.06, where: {pretrain: stacked}}
  - {source: thesis, metric: test/sse, value: 19.53, where: {pretrain: stacked}}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      pretrain: freeze,no_freeze,stacked,none
      data.chunk: range(10)
