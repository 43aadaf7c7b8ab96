# Every setting, for the command line and the estimators alike. Null leaves a value to the data: see docs/methods.md.
defaults:
  - _self_
  - data: mnist
  - network: dense
  - target: input    # input, centroid, neighborhood, outcome or none
  - pretrain: none
  - protocol: tuned
  - logger: null     # csv, beside TensorBoard
  - hydra_setup

data:                     # what every source has; conf/data/ holds the rest
  split_seed: 0
  validation: 0           # rows set aside for validation: a share below 1, or a number
  unlabelled: null        # the label that marks a row as having none
  labels_per_class: null  # hide the labels of all but this many training rows a class

network:
  hidden: null       # the encoder's widths, such as [1000,500,250]
  bottleneck: null   # the code's width
  decoder: null      # the decoder's hidden widths, from the code outwards
neighborhood:
  k: 15              # a row's target is the centroid of the k nearest rows of its class,
  radius: null       # or of those within this distance, in the data's units
classify: false      # add a softmax layer and fine-tune it
class_weight: null   # balanced, or {CLASS: WEIGHT}, as in scikit-learn
normalize: null      # none, log for log2(1 + x), or counts for equal depth and then the logarithm
select: null         # keep a panel of this many features, chosen inside each fit
init_from: null      # a run or a model file, whose weights take the place of pre-training
effort: 1.0          # multiplies every stage's budget
budget: recipes      # or equal: scale all stages so that together they cost what they would without pre-training
restarts: 1          # train this many times, and keep the lowest training error
distort: false       # small affine distortions, for images
seed: 0
device: auto         # auto, cpu, cuda or cuda:N
trainer: {}          # arguments of Lightning's Trainer, such as precision, gradient_clip_val and profiler
callbacks: {}        # NAME: {_target_: a Lightning callback, and its arguments}

pretrain:
  sparsity: 0.0                 # weight of a penalty on the activity of every other hidden layer
  intermediate_finetune: false  # train the whole partial stack after each new layer

protocol:
  activation: null        # sigmoid, tanh, relu, silu, gelu, elu, selu, leaky_relu, mish, softplus or linear
  code_activation: linear
  output: null            # linear or sigmoid
  loss: null              # squared or cross_entropy
  tied: false             # the decoder uses the encoder's weights, transposed
  init: fan_in_uniform    # fan_in_uniform, fan_in_normal, toolbox or hinton
  informed_start: false   # output biases, RBM biases and the softmax layer start from the data's means
  scaling: minimal        # minimal, shared, standard or learned
  shortcut: false         # PCA runs beside the layers, which learn what it misses
  anchors: false          # a centroid-encoder classifies first, and lays its codes out as held-out rows warrant
  calibrate: null         # calibrate a classifier on held-out rows, beside a linear discriminant; null follows anchors
  pseudo_labels: false    # give unlabelled rows the labels that a classifier and their neighbours suggest
  subspace: false         # a classifier's first layer learns only along directions that its input noise does not drown
  label_smoothing: 0.0
  finetune: &recipe       # each kind of stage has such a recipe
    optimizer: {}         # _target_ and its arguments: any torch optimizer
    epochs: null
    batch_size: null      # a number, or all
    schedule: constant    # or linear: a short warm-up, then decay to zero
    scheduler: null       # in its place: _target_ and its arguments, any torch scheduler; interval: epoch or step
    early_momentum: null  # {value: V, epochs: N}: the momentum of the first N epochs
    variation: null       # stop when five consecutive errors have at most this coefficient of variation
    patience: null        # stop when the last N validation errors are worse, on average, than the N before
    tolerance: null       # stop when the stage's training error is at most this
    precondition: 0       # damp this many leading directions of each dense layer's inputs, in its weights' gradient
    blend: 0.0            # add up to this share of the difference of two other rows
    splice: 0.0           # share of rows that take a stretch of features from another row
    mask: 0.0             # share of inputs set to zero, after scaling
    noise: 0.0            # Gaussian noise on the scaled inputs
    adversarial: 0.0      # push each scaled input this far, in root mean square, up the loss
    code_noise: 0.0       # Gaussian noise on the code, as a share of its spread
  pretrain: *recipe       # one layer's pre-training
  rbm: *recipe            # an RBM of binary units
  gaussian_rbm: *recipe   # an RBM with Gaussian or rectified units on either side
  softmax: *recipe        # the softmax layer, on a frozen encoder
  classifier: *recipe     # fine-tuning for classification

# The rest concerns a run of the command line, not the training.
folds: null                 # of cross-validation, where the data has no test rows; 1 holds out a fifth once
ignore_classes: []          # leave out the rows with these labels
refine: 0                   # also report the error after this many steps of improving each test row's code
compare_autoencoder: false  # also train an autoencoder, to draw beside a supervised embedding
probe: false                # also score a linear classifier on the activations at each depth
metrics: {}                 # NAME: {_target_: a torchmetrics Metric, and its arguments}
experiment: null
out: null                   # by default outputs/<experiment>
checkpoint_seconds: 30
published: []               # figures for the report: {source, metric, value, where}
