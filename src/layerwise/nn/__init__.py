"""The network and its mathematics, in plain torch."""
