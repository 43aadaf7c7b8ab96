# @package _global_
# Hydra composes the configs and talks to clusters. Folders and logs are layerwise's own: see `out`.
defaults:
  - override /hydra/launcher: local
  - override /hydra/hydra_logging: none
  - override /hydra/job_logging: none

hydra:
  output_subdir: null
  sweep:
    subdir: .
