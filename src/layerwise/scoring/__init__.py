"""Scoring a trained model on rows that it never saw."""
