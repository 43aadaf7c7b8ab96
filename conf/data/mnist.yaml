# MNIST, which ships with the package. Pixels are in [0, 1], and the test rows are the official 10,000.
# The papers set data.validation=10000.
name: mnist
chunk: null       # 0 to 9: 3,000 training and 3,000 validation rows, as in the thesis
