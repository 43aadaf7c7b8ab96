defaults:
  - slurm

gpus_per_node: 1
