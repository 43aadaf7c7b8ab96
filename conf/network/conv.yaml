# For images: each hidden pair halves the height and width, and network.hidden counts its channels.
hidden: [32, 64]
pair:
  _target_: layerwise.nn.pairs.ConvPair
