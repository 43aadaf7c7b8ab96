defaults:
  - ray

ray:
  remote:
    num_gpus: 1  # 0.5 puts two runs on each GPU
