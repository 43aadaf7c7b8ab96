# One Slurm job a run. Add your site's hydra.launcher.partition and hydra.launcher.account.
defaults:
  - submitit_slurm

cpus_per_task: 4
mem_gb: 8
timeout_min: 240
max_num_timeout: 10  # a job that runs out of time is queued again, and goes on from its checkpoint
