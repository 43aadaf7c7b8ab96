"""`python -m src.train` in a checkout is `layerwise train`."""

import sys

from layerwise.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
