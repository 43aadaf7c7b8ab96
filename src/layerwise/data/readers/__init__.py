"""Readers of users' files. `options` and `paths` are cheap to import; the others load numpy and more."""
