# MNIST, which ships with the package. Pixels are in [0, 1], and the test rows are the official 10,000.
name: mnist
chunk: null       # 0 to 9: 3,000 training and 3,000 validation rows, as in the thesis
validation: 0     # without a chunk: how many of the 60,000 rows validate; the papers use 10000
split_seed: 0
