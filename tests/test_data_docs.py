"""The examples of the pages on EEG and on other sources run as written, but briefly."""

import csv
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from cli_samples import IN_PROCESS, results
from PIL import Image

from layerwise.cli import main
from layerwise.common.results import Result

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))


def run_commands(page):
    for line in blocks(page, "sh").splitlines():
        _, *words = shlex.split(line)
        briefly = [IN_PROCESS, "effort=0.2", "network.hidden=[8]", "folds=1"]
        assert main(words + briefly * (words[0] == "train")) == 0, line


def column(path, name):
    return [row[name] for row in csv.DictReader(Path(path).read_text().splitlines())]


def test_eeg():
    exec(blocks("eeg.md", "python"), {})
    run_commands("eeg.md")
    assert len(column("windows.csv", "label")) == 192
    assert results("hands")


def test_images_and_a_torch_dataset():
    random = np.random.default_rng(0)
    for kind, colour in ("oak", [200, 0, 0]), ("ash", [0, 200, 0]):
        Path("leaves", kind).mkdir(parents=True)
        for number in range(10):
            Image.fromarray(np.uint8(colour + random.integers(50, size=(20, 20, 3)))).save(
                f"leaves/{kind}/{number}.png"
            )
    Path("my_data.py").write_text(blocks("data-sets.md", "python"))
    run_commands("data-sets.md")
    assert column("oaks.csv", "label") == ["oak"] * 10
    assert sorted(Result.read(run).rows["validation"] for run in Path("outputs/custom").glob("run_*")) == [0, 20]
