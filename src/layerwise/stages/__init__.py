"""LightningModules: `Stage` steps, and each kind of stage gives its loss."""
