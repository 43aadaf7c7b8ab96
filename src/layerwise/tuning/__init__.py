"""What the tuned protocol decides from the training rows."""
