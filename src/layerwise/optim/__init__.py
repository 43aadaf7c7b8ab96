"""Optimizers: our own, and how a recipe becomes one."""
