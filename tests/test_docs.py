"""The manual's examples run as written, but briefly."""

import re
import shlex
from pathlib import Path

import pytest
from cli_samples import IN_PROCESS, write_rows

from layerwise.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *sorted((ROOT / "experiments").rglob("*.md"))]
BRIEFLY = [IN_PROCESS, "effort=0.01", "network.hidden=[8]"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("example", blocks("docs/python.md", "python"), ids=["estimators", "SCG"])
def test_python_examples(example):
    assert "assert" in example
    exec(example, {})


def test_the_readmes_python():
    names = {}
    exec(*blocks("README.md", "python"), names)
    assert names["codes"].shape == (297, 2)


@pytest.mark.parametrize("page", ["docs/own-data.md", "docs/configuration.md"])
def test_commands(page):
    write_rows("cells.csv", label="cell_type")
    write_rows("new.csv", seed=1)
    for line in "".join(blocks(page, "sh")).splitlines():
        _, *words = shlex.split(line)
        assert main(words + BRIEFLY * (words[0] == "train")) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
