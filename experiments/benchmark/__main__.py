"""layerwise beside its peers, on the same data in one process: python -m experiments.benchmark [SECTION ...]"""

import argparse
import importlib
import logging
import os
import warnings
from pathlib import Path

from layerwise.nn.devices import choose_device, describe

SECTIONS = (
    "embedding",
    "embedding_speed",
    "outcome",
    "classification",
    "selection",
    "cells",
    "few_labels",
    "convolution",
    "eeg",
    "coverage",
    "autoencoder",
    "steps",
    "release",
    "kernels",
    "features",
    "latency",
    "scale",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
parser.add_argument("--data", type=Path, help="a folder that holds the public data sets named in datasets.py")
parser.add_argument("--device", default="auto")
options = parser.parse_args()
if unknown := set(options.sections) - set(SECTIONS):
    parser.error(f"{min(unknown)} is not one of {', '.join(SECTIONS)}")
device = choose_device(options.device)
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)

for section in options.sections:
    lines = [
        f"# {section.capitalize().replace('_', ' ')}",
        "",
        f"Measured on: {describe(device)}; {os.cpu_count()} cores.",
        "",
    ]
    print(*lines, sep="\n")
    for line in importlib.import_module(f"experiments.benchmark.{section}").measure(device, options.data):
        lines.append(line)
        print(line, flush=True)
    Path(__file__).with_name(f"{section}_{device.type}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
