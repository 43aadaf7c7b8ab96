# Our best. Each null is decided from the training rows; see docs/methods.md.
name: tuned
init: fan_in_normal
informed_start: true
scaling: null
shortcut: null
anchors: null
calibrate: true
pseudo_labels: true
subspace: true
label_smoothing: 0.05
finetune: &recipe
  optimizer: {_target_: torch.optim.AdamW, lr: null, weight_decay: null, betas: null}
  schedule: null
  precondition: null
  blend: null
  splice: null
  noise: null
  adversarial: null
  code_noise: null
pretrain: *recipe
rbm: *recipe
gaussian_rbm: *recipe
softmax: *recipe
classifier: *recipe
