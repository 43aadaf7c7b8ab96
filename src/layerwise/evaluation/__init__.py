"""Scores of a trained model on held-out rows, and the evidence that they give."""
