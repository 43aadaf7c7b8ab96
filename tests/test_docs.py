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
EXAMPLES = (ROOT / "docs/examples.md").read_text(encoding="utf-8").split("\n## ")[1:]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def blocks(page, language):
    return [code for kind, code in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")) if kind == language]


def run(commands, briefly):
    for line in commands.replace("\\\n", "").splitlines():
        _, *words = shlex.split(line)
        assert main(words + briefly * (words[0] == "train")) == 0, line


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("example", blocks("docs/python.md", "python"), ids=["estimators", "parameters", "SCG"])
def test_python_examples(example):
    assert "assert" in example
    exec(example, {})


def test_the_readmes_python():
    names = {}
    exec(*blocks("README.md", "python"), names)
    assert names["codes"].shape == (297, 2)


@pytest.mark.parametrize(("page", "shortcuts"), [("docs/own-data.md", ["folds=1"]), ("docs/configuration.md", [])])
def test_commands(page, shortcuts):
    write_rows("cells.csv", label="cell_type")
    write_rows("new.csv", seed=1)
    Path("patients.csv").write_text(Path("new.csv").read_text().replace("x0", "glucose"))
    run("".join(blocks(page, "sh")), BRIEFLY + shortcuts)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.partition("\n")[0])
def test_worked_examples(example):
    (_, making), (_, commands), (_, checking) = BLOCK.findall(example)
    assert "assert" in checking
    exec(making, {})
    run(commands, [IN_PROCESS, "effort=0.2", "folds=1"])
    exec(checking, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
