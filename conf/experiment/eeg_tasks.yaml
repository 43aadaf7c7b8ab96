# @package _global_
# The thesis's EEG study (its figures 5.9 to 5.14): mental tasks in three dimensions, by its three architectures.
# Its recordings are not public. These settings suit the stand-in, PhysioNet's eegmat as one archive (see docs/eeg.md):
# 36 subjects at rest and doing arithmetic, with the thesis's eight channels. Each fold is scored on new subjects.
#   layerwise train +experiment=eeg_tasks -m data.path=eegmat.npz
defaults:
  - override /data: eeg

experiment: eeg_tasks
data:
  channels: [F3, F4, C3, C4, P3, P4, O1, O2]
  window: 2  # the thesis's is 0.25
network: {bottleneck: 3}
target: centroid
compare_autoencoder: true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      network.hidden: "[3,3],[10,3],[5,3]"
