# @package _global_
# The thesis's EEG study (its figures 5.9 to 5.14): imagined tasks in three dimensions, by its three architectures.
# Its recordings are not public. These settings suit the stand-in: runs 4, 6, 8 and 10 of a subject of PhysioNet's eegmmidb.
#   layerwise train +experiment=eeg_tasks -m data.path=FOLDER
defaults:
  - override /data: eeg

experiment: eeg_tasks
data:
  channels: [F3, F4, C3, C4, P3, P4, O1, O2]
  label:
    R04|R08: {T1: left fist, T2: right fist}
    R06|R10: {T1: both fists, T2: both feet}
network: {bottleneck: 3}
target: centroid
compare_autoencoder: true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      network.hidden: "[3,3],[10,3],[5,3]"
