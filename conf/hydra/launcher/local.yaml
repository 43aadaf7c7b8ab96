# A pool of workers on this machine.
runs_per_gpu: 1
cpu_workers: null  # one a core, where no GPU is used
