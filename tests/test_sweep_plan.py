"""Which runs are the same run, and which worker gets what. Nothing here trains."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from cli_samples import TINY, write_rows

from layerwise.cli.compose import Composer
from layerwise.common.errors import InputError
from layerwise.config.run import RunConfig
from layerwise.sweep import slots
from layerwise.sweep.display import Tally
from layerwise.sweep.runs import STATUS, Run, Status, plan
from layerwise.sweep.slots import PoolSettings, Slot, share_out


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_rows("rows.csv")


def planned(*words):
    composer = Composer(None)
    requests = composer.requests([*TINY, *words], multirun=True)
    return plan((RunConfig.parse(composer.settings(request)), request.swept) for request in requests)


def folders(*words):
    return [run.folder for run in planned(*words)]


def test_folders_are_named_after_the_swept_values():
    runs = planned("network.hidden=[4],[8,6]", "pretrain=freeze,rbm")
    assert [run.label for run in runs] == ["hidden-4_freeze", "hidden-4_rbm", "hidden-8-6_freeze", "hidden-8-6_rbm"]
    assert {run.folder.parent for run in runs} == {Path("outputs/file")}


def test_user_text_cannot_lead_a_run_out_of_its_folder():
    for folder in folders("pretrain.name='../../up','a/b','..'"):
        assert folder.resolve().parent == Path("outputs/file").resolve()


def test_a_run_is_the_same_alone_or_in_a_sweep_and_whatever_has_no_effect():
    swept = folders("seed=0,1,1")
    assert len(swept) == 2
    assert folders("seed=1", "checkpoint_seconds=1", "hydra.launcher.cpu_workers=3") == swept[1:]
    assert folders("seed=1", f"out={Path('outputs/file').resolve()}")[0].samefile(swept[1])


def test_other_settings_data_or_code_make_another_run():
    own = "pretrain._target_=own_method.grow"
    Path("own_method.py").write_text("grow = 1\n")
    seen = folders(own) + folders(own, "effort=0.02")
    write_rows("rows.csv", seed=1)
    seen += folders(own)
    Path("own_method.py").write_text("grow = 2\n")
    seen += folders(own)
    assert len(set(seen)) == 4
    assert "own_method" not in sys.modules


def test_a_cluster_job_gets_its_run_back_unless_the_data_has_changed():
    (run,) = planned("protocol=hinton", "pretrain=rbm")
    assert Run.reopen(run.folder).config == run.config
    write_rows("rows.csv", seed=1)
    with pytest.raises(InputError, match="not what the sweep was started with"):
        Run.reopen(run.folder)


def test_progress_is_read_from_the_folders():
    done, failed, active, _waiting = runs = planned("seed=0,1,2,3")
    tally = Tally(runs)
    (done.folder / "result.json").touch()
    failed.record_failure("Too\nbad.", "Traceback\n")
    for run in (done, active):
        (run.folder / STATUS).write_text(Status(stage="finetune", fraction=0.5, notes=["Read it."]).model_dump_json())
    assert (tally.refresh(), tally.refresh()) == (["Read it."], [])
    assert (tally.summary(), tally.fraction, list(tally.active)) == ("1 of 4 finished, 1 failed", 2.5 / 4, [active])
    assert failed.failure() == "Too bad."


@pytest.fixture
def machine(monkeypatch):
    """Eight cores, and a torch that counts as many GPUs as it is told."""

    def set_up(gpus=0, gigabytes=64, **environment):
        for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "CUDA_VISIBLE_DEVICES"):
            monkeypatch.delenv(name, raising=False)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        Path("torch.py").write_text(f"class cuda:\n    device_count = lambda: {gpus}\n")
        monkeypatch.setattr(slots.shutil, "which", lambda name: name)
        monkeypatch.setattr(slots.loky, "cpu_count", lambda: 8)
        monkeypatch.setattr(slots.psutil, "virtual_memory", lambda: SimpleNamespace(total=gigabytes * 2**30))

    return set_up


@pytest.mark.parametrize(
    ("has", "runs", "device", "settings", "expected"),
    [
        ({}, 1, "auto", {}, [Slot(8)]),
        ({}, 3, "auto", {}, [Slot(2)] * 3),
        ({}, 20, "auto", {}, [Slot(1)] * 8),
        ({}, 20, "auto", {"cpu_workers": 2}, [Slot(4)] * 2),
        ({"gigabytes": 2}, 20, "auto", {}, [Slot(4)] * 2),
        ({"OMP_NUM_THREADS": "4"}, 20, "auto", {}, [Slot(4)] * 2),
        ({"SLURM_CPUS_PER_TASK": "3"}, 1, "auto", {}, [Slot(3)]),
        ({"gpus": 2}, 20, "auto", {}, [Slot(4, "0"), Slot(4, "1")]),
        ({"gpus": 2}, 20, "cpu", {}, [Slot(1)] * 8),
        ({"gpus": 2}, 20, "cuda:1", {}, [Slot(8)]),
        ({"gpus": 2, "CUDA_VISIBLE_DEVICES": ""}, 2, "auto", {}, [Slot(4)] * 2),
        (
            {"gpus": 2, "CUDA_VISIBLE_DEVICES": "5,GPU-ab"},
            3,
            "cuda",
            {"runs_per_gpu": 2},
            [Slot(2, "5"), Slot(2, "GPU-ab"), Slot(2, "5")],
        ),
    ],
)
def test_a_machine_is_shared_out(machine, has, runs, device, settings, expected):
    machine(**has)
    assert share_out(runs, device, PoolSettings(**settings)) == expected
