# A search by Optuna, judged on validation rows. See docs/sweeps.md.
params: null     # the search space, as on the command line: choice, range and interval
n_trials: 20
n_jobs: 4        # trials that are proposed, and may train, at once
metric: null     # a key of result.json's metrics; null takes the runs' headline metric on validation rows
direction: null  # minimize or maximize; needed for a metric of your own
sampler:
  _target_: optuna.samplers.TPESampler
  seed: 0        # with which the same command proposes the same trials, and so resumes
