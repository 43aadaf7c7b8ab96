"""Fitting the layout of a centroid-encoder's codes."""
