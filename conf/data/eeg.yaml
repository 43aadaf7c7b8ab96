# EEG recordings, cut into windows. See docs/file-formats.md.
name: eeg
path: null       # required: a recording, a list of them, a folder or a pattern
test_path: null  # recordings to test on; without them, groups are held out
channels: null   # such as [F3,F4,C3,C4]; null takes every EEG channel
window: 0.25     # seconds
duration: null   # seconds from each annotation's onset that make a trial; null takes the annotation's own
label: null      # annotations to classes: {T1: left}, or by part of a file's name {R04: {T1: left}}; null keeps them
group: trial     # trial or file: what never straddles a split
