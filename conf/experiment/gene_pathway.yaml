# @package _global_
# The thesis's gene study (its figures 5.6 to 5.8): one pathway in three dimensions, beside PCA and the autoencoder.
# Its macaque data is not public. These settings suit the stand-in, GEO's GSE117751, and Reactome's gene sets.
#   layerwise train +experiment=gene_pathway data.path=GSE117751_series_matrix.txt.gz data.gmt=ReactomePathways.gmt
defaults:
  - override /data: file

experiment: gene_pathway
data: {label: diagnosis, log: true, pathway: TCR signaling}
network: {hidden: [25], bottleneck: 3}
target: centroid
compare_autoencoder: true
