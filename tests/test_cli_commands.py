"""The commands from end to end: every shipped experiment, the manual's example, and what follows a run."""

import math
import re
import shlex
import sys
from pathlib import Path

import pytest
from cli_samples import IN_PROCESS, TINY, finish, results, start, write_rows

from layerwise.cli import main
from layerwise.cli.compose import Composer
from layerwise.paths import CONF
from layerwise.results import RESULT


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_rows("rows.csv")


def test_the_manuals_own_experiment_and_method():
    manual = (Path(__file__).parents[1] / "docs/sweeps.md").read_text(encoding="utf-8")
    example = manual.partition("## Your own experiment and method")[2]
    for name, content in re.findall(r"^`(my_\S+)`.*\n\n```\w+\n((?s:.*?))```", example, re.MULTILINE):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    _, *words = shlex.split(re.findall(r"^layerwise .*", example, re.MULTILINE)[0])

    status, out, errors = finish(start(*words, "effort=0.01", "folds=1", "hydra.launcher.cpu_workers=1"))
    assert (status, errors) == (0, "")
    found = results("outputs/thawing")
    assert sorted(found) == ["freeze_seed-0", "freeze_seed-1", "thaw_seed-0", "thaw_seed-1"]
    stages = [stage.name for stage in found["thaw_seed-0"].stages]
    assert stages == ["pretrain_1", "thaw_1", "pretrain_2", "thaw_2", "finetune"]
    assert Path(out.rpartition("Report: ")[2].strip()).is_file()


def test_a_run_is_trained_once_then_applied_reported_and_exported(capsys):
    assert main(["train", *TINY, IN_PROCESS]) == 0
    (result,) = Path("outputs/file").glob(f"*/{RESULT}")
    run, written = str(result.parent), result.stat().st_mtime_ns
    assert main(["train", *TINY]) == 0
    assert f"Already finished: {run}" in capsys.readouterr().out
    assert result.stat().st_mtime_ns == written

    assert main(["report", "outputs/file"]) == 0
    assert Path(capsys.readouterr().out.removeprefix("Report: ").strip()).parent == Path("outputs/file")
    assert main(["apply", run, "rows.csv", "-o", "codes.csv", "--refine", "2"]) == 0
    assert len(Path("codes.csv").read_text().splitlines()) == 61
    assert main(["export", run, "-o", "model.onnx"]) == 0
    assert Path("model.onnx").stat().st_size > 0


def test_a_fault_in_the_data_is_said_once_for_a_whole_sweep(capsys):
    assert main(["train", "-m", *TINY, "data.label=absent", "seed=range(0,9)", IN_PROCESS]) == 1
    errors = capsys.readouterr().err
    assert (errors.count("Error"), "absent" in errors, "seed-5 and 3 more" in errors) == (1, True, True)


def cheaply(experiment):
    """Overrides that leave one small run of `experiment`, after checking that all its runs compose."""
    composer = Composer(None)
    requests = composer.requests([f"+experiment={experiment}"], multirun=True)
    last, settings = requests[-1], [composer.settings(request) for request in requests][-1]
    words = [override.input_line for override in last.overrides]
    words += ["network.hidden=[8]", "network.decoder=null", "effort=0.002", "restarts=1", "device=cpu"]
    return words + SMALL_DATA[settings["data"]["name"]](settings["data"])


SMALL_DATA = {
    "mnist": lambda data: ["data.chunk=0", "data.validation=0"],
    "robot_arm": lambda data: ["data.rows=100", "data.size=20"],
}


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (CONF / "experiment").glob("*.yaml")))
def test_every_experiment_runs(experiment, capsys):
    assert main(["train", *cheaply(experiment), IN_PROCESS]) == 0, capsys.readouterr().err
    (result,) = results(f"outputs/{experiment}").values()
    assert result.config["experiment"] == experiment
    assert result.stages
    assert any(name.startswith("test/") for name in result.metrics)
    assert all(map(math.isfinite, result.metrics.values()))
