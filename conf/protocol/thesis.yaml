# Ghosh (2017): tanh units, a linear output and full-batch scaled conjugate gradients. An epoch is one iteration.
name: thesis
activation: tanh
code_activation: tanh
output: linear
loss: squared
pretrain: &until_flat
  optimizer: {_target_: layerwise.SCG}
  batch_size: all
  epochs: 100
  variation: 0.1
finetune: &until_overfitting
  optimizer: {_target_: layerwise.SCG}
  batch_size: all
  epochs: 2500
  patience: 10
softmax: *until_overfitting
classifier: *until_overfitting
# The thesis trains no RBMs. These are Hinton's rates.
rbm:
  optimizer: {_target_: torch.optim.SGD, lr: 0.1, momentum: 0.5}
  batch_size: 100
  epochs: 50
gaussian_rbm:
  optimizer: {_target_: torch.optim.SGD, lr: 0.001, momentum: 0.5}
  batch_size: 100
  epochs: 50
