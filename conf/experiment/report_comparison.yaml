# @package _global_
# The report's two architectures and three methods. Its figures are probably half of sse, so both readings are shown.
#   layerwise train +experiment=report_comparison -m
defaults:
  - override /protocol: toolbox

experiment: report_comparison
data: {validation: 10000}
network: {bottleneck: 30}
published:
  - {source: report, metric: test/sse, value: 5.05, where: {pretrain: rbm, network.hidden: [500, 250]}}
  - {source: report doubled, metric: test/sse, value: 10.1, where: {pretrain: rbm, network.hidden: [500, 250]}}
  - {source: report, metric: test/sse, value: 5.59, where: {pretrain: rbm, network.hidden: [1000, 500]}}
  - {source: report doubled, metric: test/sse, value: 11.18, where: {pretrain: rbm, network.hidden: [1000, 500]}}
  - {source: report, metric: test/sse, value: 3.34, where: {pretrain: denoising, network.hidden: [500, 250]}}
  - {source: report doubled, metric: test/sse, value: 6.68, where: {pretrain: denoising, network.hidden: [500, 250]}}
  - {source: report, metric: test/sse, value: 5.09, where: {pretrain: stacked, network.hidden: [500, 250]}}
  - {source: report doubled, metric: test/sse, value: 10.19, where: {pretrain: stacked, network.hidden: [500, 250]}}
  - {source: report, metric: test/sse, value: 3.72, where: {pretrain: denoising, network.hidden: [1000, 500]}}
  - {source: report doubled, metric: test/sse, value: 7.44, where: {pretrain: denoising, network.hidden: [1000, 500]}}
  - {source: report, metric: test/sse, value: 26.01, where: {pretrain: stacked, network.hidden: [1000, 500]}}
  - {source: report doubled, metric: test/sse, value: 52.03, where: {pretrain: stacked, network.hidden: [1000, 500]}}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      network.hidden: "[500,250],[1000,500]"
      pretrain: rbm,stacked,denoising
