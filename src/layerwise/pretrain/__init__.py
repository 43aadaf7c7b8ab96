"""Pre-training methods. Each is a function that yields the stages by which the network grows to `depth`."""
