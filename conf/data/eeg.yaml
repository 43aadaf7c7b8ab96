# EEG recordings, cut into windows. See docs/eeg.md.
name: eeg
path: null       # required: a recording, a list of them, a folder or a pattern
test_path: null  # recordings to test on; without them, groups are held out
channels: null   # such as [F3,F4,C3,C4]; null takes every EEG channel that no recording marks as bad
window: 0.25     # seconds
duration: null   # seconds from each annotation's onset that make a trial; null takes the annotation's own
label: null      # annotations to classes: {T1: left}, or by part of a file's name {R04: {T1: left}}; null keeps them
group: null      # trial, file or subject: what never straddles a split; null is subject where a file names them, else trial
features: null   # power or samples: what the model sees; null is power for a supervised run under protocol=tuned
band: null       # [low,high] in Hz, to filter to; null is [7,30] for power, and no filter for samples
bits: null       # 16 or 32: the size of a sample, where a Neuroscan file does not tell it
