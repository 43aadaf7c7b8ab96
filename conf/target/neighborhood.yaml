# Each row decodes to the mean of the nearby rows of its class.
name: neighborhood
_target_: layerwise.targets.neighborhood.LocalCentroid
decodes_to: centroids
