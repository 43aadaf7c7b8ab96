# For images: each hidden pair halves the height and width, and network.hidden counts its channels.
pair:
  _target_: layerwise.nn.pairs.ConvPair
