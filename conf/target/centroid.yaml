# The centroid-encoder: each row decodes to the mean of its class.
name: centroid
_target_: layerwise.targets.centroid.Centroid
decodes_to: centroids
