"""The commands from end to end: every shipped experiment, the manual's example, and what follows a run."""

import math
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_samples import IN_PROCESS, TINY, finish, results, start, write_rows

from layerwise.cli import main
from layerwise.cli.compose import Composer
from layerwise.common.paths import CONF
from layerwise.common.results import RESULT
from layerwise.config.run import RunConfig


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
    assert Path(capsys.readouterr().out.removeprefix("Report: ").strip()).parent == Path(run)
    assert main(["apply", run, "rows.csv", "-o", "codes.csv", "--refine", "2"]) == 0
    assert len(Path("codes.csv").read_text().splitlines()) == 61
    assert main(["export", run, "-o", "model.onnx"]) == 0
    assert Path("model.onnx").stat().st_size > 0


def test_a_folder_stands_for_its_only_finished_run(capsys):
    apply = ["apply", "outputs/file", "rows.csv", "-o", "codes.csv"]
    assert main(["train", *TINY, "data.label=misspelt", IN_PROCESS]) == main(apply) == 1
    assert "There is no model" in capsys.readouterr().err
    assert main(["train", *TINY, IN_PROCESS]) == main(apply) == 0
    assert main(["train", *TINY, "seed=1", IN_PROCESS]) == 0
    assert main(apply) == 1
    assert "holds 2 finished runs" in capsys.readouterr().err


def test_a_fault_in_the_data_is_said_once_for_a_whole_sweep(capsys):
    assert main(["train", "-m", *TINY, "data.label=absent", "seed=range(0,9)", IN_PROCESS]) == 1
    errors = capsys.readouterr().err
    assert (errors.count("Error"), "absent" in errors, "seed-5 and 3 more" in errors) == (1, True, True)


def made_up_table(data):
    write_rows("rows.csv", label=data["label"])
    Path("sets.gmt").write_text("\t".join([data["pathway"] or "any", "", "x0", "x1", "x2", "x3", "x4"]) + "\n")
    return ["data.path=rows.csv", "folds=2", *["data.gmt=sets.gmt"] * bool(data["pathway"])]


def made_up_recordings(data):
    mne = pytest.importorskip("mne")
    random = np.random.default_rng(0)
    Path("recordings").mkdir()
    for name in ("R04", "R06"):
        info = mne.create_info(data["channels"], 20, "eeg")
        raw = mne.io.RawArray(random.normal(size=(len(data["channels"]), 200)) * 1e-5, info, verbose="error")
        raw.set_annotations(mne.Annotations(range(8), 1, ["T1", "T2"] * 4))
        raw.save(f"recordings/{name}.fif", verbose="error")
    return ["data.path=recordings", "folds=2", "data.window=0.25"]


SMALL_DATA = {
    "mnist": lambda data: ["data.chunk=0", "data.validation=0"],
    "robot_arm": lambda data: ["data.rows=100", "data.size=20"],
    "file": made_up_table,
    "eeg": made_up_recordings,
}


def cheaply(experiment):
    """Overrides that leave one small run of `experiment`: its last, once all have been found valid."""
    composer = Composer(None)
    data = composer.settings(composer.requests([f"+experiment={experiment}"], multirun=True)[0])["data"]
    small = SMALL_DATA[data["name"]](data)
    requests = composer.requests([f"+experiment={experiment}", *small], multirun=True)
    for request in requests:
        RunConfig.parse(composer.settings(request))
    last = [override.input_line for override in requests[-1].overrides]
    return [*last, "network.hidden=[8]", "network.decoder=null", "effort=0.002", "restarts=1", "device=cpu"]


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (CONF / "experiment").glob("*.yaml")))
def test_every_experiment_runs(experiment, capsys):
    assert main(["train", *cheaply(experiment), IN_PROCESS]) == 0, capsys.readouterr().err
    (result,) = results(f"outputs/{experiment}").values()
    assert result.config["experiment"] == experiment
    assert result.stages
    assert any(name.startswith("test/") for name in result.metrics)
    assert all(map(math.isfinite, result.metrics.values()))
