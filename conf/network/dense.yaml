# Fully connected layers.
pair: null
