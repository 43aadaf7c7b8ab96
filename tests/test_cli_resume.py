"""What a second command makes of the runs that it finds, and what it hands to Ray. Nothing here trains."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from cli_samples import IN_PROCESS, TINY, finish_untrained, write_rows

from layerwise.cli import main
from layerwise.common.results import MODEL, RESULT, VIEWS, Result
from layerwise.report import write_report

SWEEP = ["train", "-m", *TINY, IN_PROCESS]


@pytest.fixture(autouse=True)
def trained(tmp_path, monkeypatch):
    """The folder of each run that was trained."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_rows("rows.csv")
    folders = []

    def execute(config, folder, fingerprints, listener):
        folders.append(folder)
        finish_untrained(config, folder, fingerprints, metrics={"test/sse": 1.0})

    monkeypatch.setattr("layerwise.run.job.execute", execute)
    monkeypatch.setattr("layerwise.report.write_report", lambda directory: directory)
    return folders


def flip_last_bit(path):
    *start, last = path.read_bytes()
    path.write_bytes(bytes([*start, last ^ 1]))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:20])


@pytest.mark.parametrize("damage", [Path.unlink, cut_short, flip_last_bit])
@pytest.mark.parametrize("name", [MODEL, RESULT, VIEWS])
def test_a_damaged_run_is_trained_again_and_no_other(name, damage, trained, capsys):
    assert main([*SWEEP, "seed=0,1"]) == 0
    damage(trained[1] / name)
    assert main([*SWEEP, "seed=0,1"]) == main([*SWEEP, "seed=0,1"]) == 0
    assert trained[2:] == [trained[1]]
    assert capsys.readouterr().out.count(f"Training 1 run again, because {name} is") == 1


def test_the_command_says_what_changed(trained, capsys):
    def reasons(source, *words):
        Path("own_method.py").write_text(source)
        assert main([*SWEEP, "seed=0,1", "pretrain._target_=own_method.grow", *words]) == 0
        return [line for line in capsys.readouterr().out.splitlines() if "again" in line]

    assert reasons("grow = 1") == reasons("grow = 1  # why") == reasons("grow = 1", "restarts=2") == []
    assert len(trained) == 4
    assert reasons("grow = 2") == ["Training 2 runs again, because your own code changed."]
    write_rows("rows.csv", seed=1)
    assert reasons("grow = 2") == ["Training 2 runs again, because the data changed."]


def test_a_run_is_trained_again_when_the_model_that_it_starts_from_changes(trained, capsys):
    for weights in ("first", "first", "second"):
        Path("start.safetensors").write_text(weights)
        assert main([*SWEEP, "init_from=start.safetensors"]) == 0
    assert len(set(trained)) == len(trained) == 2
    assert capsys.readouterr().out.count("again, because the model in init_from changed.") == 1


def test_runs_of_an_earlier_version_are_known_by_their_labels(trained, capsys):
    assert main([*SWEEP, "seed=0,1"]) == 0
    result = Result.read(trained[0])
    result.fingerprints.config = result.fingerprints.code = "earlier"
    result.write(trained[0].rename(trained[0].with_name("seed-0_0123456789")))
    assert main([*SWEEP, "seed=0,1"]) == 0
    assert "Training 1 run again, because the code of layerwise changed." in capsys.readouterr().out


def test_a_second_sweep_reports_on_the_runs_of_the_first_too(monkeypatch):
    monkeypatch.setattr("layerwise.report.write_report", write_report)
    assert main([*SWEEP, "seed=0,1"]) == main([*SWEEP, "seed=2,3"]) == 0
    assert list(pd.read_csv("outputs/file/runs.csv")["seed"]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("words", "init", "remote"),
    [
        (["hydra/launcher=ray"], {"address": None}, {}),
        (["hydra/launcher=ray_gpu", "hydra.launcher.ray.init.address=auto"], {"address": "auto"}, {"num_gpus": 1}),
        (
            ["hydra/launcher=ray", "++hydra.launcher.ray.init.num_cpus=2", "++hydra.launcher.ray.remote.num_cpus=4"],
            {"address": None, "num_cpus": 2},
            {"num_cpus": 4},
        ),
    ],
)
def test_ray_gets_the_users_arguments_and_no_others(words, init, remote, monkeypatch, capsys):
    calls = []

    def get(folder):
        raise ChildProcessError(f"{folder.name[:6]} was lost")

    task = SimpleNamespace(remote=lambda working_directory, folder: folder)
    ray = SimpleNamespace(
        is_initialized=lambda: False,
        init=lambda **arguments: calls.append(arguments),
        remote=lambda function: SimpleNamespace(options=lambda **arguments: calls.append(arguments) or task),
        get=get,
        exceptions=SimpleNamespace(RayError=ChildProcessError),
    )
    monkeypatch.setitem(sys.modules, "ray", ray)
    assert main(["train", "-m", *TINY, "seed=0,1", *words]) == 1
    assert calls == [init, remote]
    assert "Error in seed-1: ChildProcessError in the launcher: seed-1 was lost" in capsys.readouterr().err
