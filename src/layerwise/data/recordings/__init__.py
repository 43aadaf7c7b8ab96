"""EEG recordings, read through MNE and cut into windows."""
