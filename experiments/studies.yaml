# Each study is an experiment in conf/experiment, that of its own name unless it names another. It is trained in the
# published way and in ours. For each of these arms:
#   settings  its overrides; {data} is the folder of public data sets
#   reduced   further overrides that fit it onto two CPU cores, which --full leaves out
# figures lists what is kept of the sweep's report, or of a run in it.
sae_freeze_chunks:
  figures: [scores.png, reconstructions.png]
  arms:
    tuned: {}

methods_seeds:
  figures: [scores.png]
  arms:
    thesis:
      settings: protocol=thesis
      reduced: pretrain=freeze,no_freeze,stacked seed=0,1,2 protocol.finetune.epochs=40
    tuned:
      reduced: seed=0,1,2

methods_chunks:
  figures: [scores.png]
  arms:
    thesis:
      settings: protocol=thesis
      reduced: pretrain=freeze,no_freeze,stacked data.chunk=0,1,2 protocol.finetune.epochs=100
    tuned:
      reduced: data.chunk=0,1,2

full_length:
  experiment: methods_chunks
  figures: [learning_curves.png]
  arms:
    thesis:
      settings: protocol=thesis pretrain=freeze,no_freeze,stacked
      reduced: data.chunk=0

learning_curves:
  figures: [learning_curves.png]
  arms:
    thesis:
      settings: protocol=thesis protocol.finetune.patience=null
      reduced: data.chunk=0 protocol.finetune.epochs=400
    tuned:
      reduced: effort=0.5

mnist_embedding:
  figures: ["*/embedding.png"]
  arms:
    thesis:
      settings: protocol=thesis
      reduced: data.validation=0 data.chunk=0 protocol.finetune.epochs=400
    tuned: {}

gene_pathway:
  figures: ["*/embedding.png"]
  settings: data.path={data}/geo/GSE117751_series_matrix.txt.gz data.gmt={data}/reactome/ReactomePathways.gmt
  arms:
    thesis:
      settings: protocol=thesis
    tuned: {}

eeg_tasks:
  figures: ["*/embedding.png", "*/scalp_maps.png"]
  settings: data.path={data}/eeg_arithmetic/eegmat.npz
  arms:
    thesis:
      settings: protocol=thesis data.window=0.25
      reduced: network.hidden=[10,3] protocol.finetune.epochs=200
    tuned:
      settings: classify=true
      reduced: network.hidden=[10,3]

few_labels:
  figures: [against_data_labels_per_class.png]
  arms:
    tuned:
      reduced: data.chunk=0 data.split_seed=0

classification:
  figures: [against_network_bottleneck.png]
  arms:
    thesis:
      settings: protocol=thesis protocol.scaling=standard
      reduced: data.validation=0 data.chunk=0 protocol.finetune.epochs=100 protocol.classifier.epochs=150
    tuned:
      reduced: seed=0

report_comparison:
  figures: [scores.png, reconstructions.png, pretraining_curves.png]
  arms:
    toolbox: {}
    tuned:
      settings: protocol=tuned
      reduced: effort=0.5

report_filters:
  figures: [filters.png, pretraining_curves.png]
  arms:
    toolbox: {}
    tuned:
      settings: protocol=tuned

robot_arm:
  figures: [reconstructions.png]
  arms:
    toolbox:
      settings: protocol=toolbox pretrain=rbm,stacked
      reduced: data.rows=4000
    tuned:
      reduced: data.rows=4000

hinton:
  figures: [reconstructions.png]
  arms:
    hinton:
      reduced: effort=0.2 protocol.finetune.epochs=40
    tuned:
      settings: protocol=tuned pretrain=none

bottleneck_widths:
  figures: [against_network_bottleneck.png]
  arms:
    tuned:
      reduced: data.chunk=0
