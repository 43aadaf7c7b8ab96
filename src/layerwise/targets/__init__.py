"""What a row decodes to. A target prepares its rows, and gives its loss, its defaults and its scores."""
