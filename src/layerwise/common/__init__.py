"""What every layer shares: errors, safe writing, and the format of results."""
