"""A run of the command line: training, scoring on held-out rows, and the files that it leaves."""
