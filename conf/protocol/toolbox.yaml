# Sisodiya's report, which used Palm's DeepLearnToolbox: sigmoid units and ten epochs of SGD a stage.
name: toolbox
activation: sigmoid
code_activation: sigmoid
output: sigmoid
loss: squared
tied: true
init: toolbox
finetune: &sgd
  optimizer: {_target_: torch.optim.SGD, lr: 0.5, momentum: 0.5}  # its rate 1, on half the squared error
  batch_size: 100
  epochs: 10
pretrain: *sgd
softmax: *sgd
classifier: *sgd
rbm:
  optimizer: {_target_: torch.optim.SGD, lr: 1.0}
  batch_size: 100
  epochs: 10
gaussian_rbm:  # the toolbox has none; this is Hinton's rate
  optimizer: {_target_: torch.optim.SGD, lr: 0.001}
  batch_size: 100
  epochs: 10
