# One Ray task a run.
ray:
  init:            # the arguments of ray.init
    address: null  # auto, or that of a running cluster
  remote: {}       # the arguments of ray.remote, such as num_cpus
