"""The studies' commands are valid, and their folders hold what they make."""

import runpy
import sys
from pathlib import Path

import pytest
from cli_samples import IN_PROCESS

from layerwise.cli.compose import Composer
from layerwise.config.run import RunConfig

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
SCRIPT = runpy.run_path(str(EXPERIMENTS / "study.py"))
ARMS = [(name, arm) for name, study in SCRIPT["STUDIES"].items() for arm in study["arms"]]


@pytest.mark.parametrize(("name", "arm"), ARMS)
def test_an_arm_trains_by_the_protocol_that_it_names(name, arm):
    composer = Composer(None)
    for full in (False, True):
        words = [word.format(data="FOLDER") for word in SCRIPT["overrides"](name, arm, full=full)]
        assert RunConfig.parse(composer.settings(composer.requests(words, multirun=True)[-1])).protocol.name == arm
    assert (EXPERIMENTS / name / f"{arm}.md").is_file()


def test_a_study_keeps_its_tables_and_figures(tmp_path, monkeypatch):
    briefly = f"data.rows=40 data.size=10 network.hidden=[8] effort=0.01 {IN_PROCESS}"
    study = {"figures": ["reconstructions.png"], "arms": {"tuned": {"reduced": briefly}}}
    monkeypatch.setitem(SCRIPT["STUDIES"], "robot_arm", study)
    monkeypatch.setitem(SCRIPT["main"].__globals__, "HERE", tmp_path)
    monkeypatch.setattr(sys, "argv", ["study", "robot_arm"])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "robot_arm").mkdir()
    assert SCRIPT["main"]() == 0
    tables = (tmp_path / "robot_arm/tuned.md").read_text(encoding="utf-8")
    assert "data.rows=40" in tables
    assert "## Squared error of a row" in tables
    assert (tmp_path / "robot_arm/tuned_reconstructions.png").is_file()
