# Hinton and Salakhutdinov (2006): RBMs by CD-1, a linear code, then conjugate gradients on cross-entropy.
name: hinton
activation: sigmoid
output: sigmoid
loss: cross_entropy
init: hinton
rbm:
  optimizer: {_target_: torch.optim.SGD, lr: 0.1, momentum: 0.9, weight_decay: 2.0e-4}
  early_momentum: {value: 0.5, epochs: 5}
  batch_size: 100
  epochs: 50
gaussian_rbm:
  optimizer: {_target_: torch.optim.SGD, lr: 0.001, momentum: 0.9, weight_decay: 2.0e-4}
  early_momentum: {value: 0.5, epochs: 5}
  batch_size: 100
  epochs: 50
finetune: &conjugate_gradients
  optimizer: {_target_: layerwise.SCG, max_iter: 3}
  batch_size: 1000
  epochs: 200
classifier: *conjugate_gradients
pretrain: &briefly  # for the methods that the paper does not use
  <<: *conjugate_gradients
  epochs: 5
softmax: *briefly
