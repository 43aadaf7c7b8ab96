# Every setting, for the command line and the estimators alike. Null leaves a value to the data: see docs/methods.md.
defaults:
  - _self_
  - data: mnist
  - pretrain: none
  - protocol: tuned
  - hydra_setup

network:
  hidden: null       # the encoder's widths, such as [1000,500,250]
  bottleneck: null   # the code's width
  decoder: null      # the decoder's hidden widths, from the code outwards
target: input        # input, centroid, neighborhood or none
neighborhood:
  k: 15              # a row's target is the centroid of the k nearest rows of its class,
  radius: null       # or of those within this distance, in the data's units
classify: false      # add a softmax layer and fine-tune it
effort: 1.0          # multiplies every stage's budget
restarts: 1          # train this many times, and keep the lowest training error
distort: false       # small affine distortions, for images
seed: 0
device: auto         # auto, cpu, cuda or cuda:N

pretrain:
  sparsity: 0.0                 # weight of a penalty on the activity of every other hidden layer
  intermediate_finetune: false  # train the whole partial stack after each new layer
  binary_units: false           # set by methods that need sigmoid or tanh units

protocol:
  activation: null        # sigmoid, tanh, relu, silu, gelu or linear
  code_activation: linear
  output: null            # linear or sigmoid
  loss: null              # squared or cross_entropy
  tied: false             # the decoder uses the encoder's weights, transposed
  init: fan_in_uniform    # fan_in_uniform, fan_in_normal, toolbox or hinton
  informed_start: false   # output biases, RBM biases and the softmax layer start from the data's means
  scaling: minimal        # minimal, shared, standard or learned
  shortcut: false         # PCA runs beside the layers, which learn what it misses
  anchors: false          # a centroid-encoder's code layer gets one learned point a class
  label_smoothing: 0.0
  finetune: &recipe       # each kind of stage has such a recipe
    optimizer: {}         # _target_ and its arguments: any torch optimizer
    epochs: null
    batch_size: null      # a number, or all
    schedule: constant    # or linear: a short warm-up, then decay to zero
    early_momentum: null  # {value: V, epochs: N}: the momentum of the first N epochs
    variation: null       # stop when five consecutive errors have at most this coefficient of variation
    patience: null        # stop when the last N validation errors are worse, on average, than the N before
    tolerance: null       # stop when the training error, in the data's units, is at most this
    blend: 0.0            # add up to this share of the difference of two other rows
    splice: 0.0           # share of rows that take their last features from another row
    mask: 0.0             # share of inputs set to zero, after scaling
    noise: 0.0            # Gaussian noise on the scaled inputs
    adversarial: 0.0      # push each scaled input this far, in root mean square, up the loss
    code_noise: 0.0       # Gaussian noise on the code, as a share of its spread
  pretrain: *recipe       # one layer's pre-training
  rbm: *recipe            # an RBM of binary units
  gaussian_rbm: *recipe   # an RBM with Gaussian units on either side
  softmax: *recipe        # the softmax layer, on a frozen encoder
  classifier: *recipe     # fine-tuning for classification

# The rest concerns a run of the command line, not the training.
folds: null                 # of cross-validation, where the data has no test rows; 1 holds out a fifth once
ignore_classes: []          # leave out the rows with these labels
refine: 0                   # also report the error after this many steps of improving each test row's code
compare_autoencoder: false  # also train an autoencoder, to draw beside a supervised embedding
experiment: null
out: null                   # by default outputs/<experiment>
checkpoint_seconds: 30
published: []               # figures for the report: {source, metric, value, where}
