"""Moved to layerwise.data.recordings."""

from layerwise.data.recordings.channels import standard_montage

__all__ = ["standard_montage"]
