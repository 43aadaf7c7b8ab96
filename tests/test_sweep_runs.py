"""Which runs are the same run, and which worker gets what. Nothing here trains."""

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from cli_samples import TINY, write_rows

import layerwise
from layerwise.cli.compose import Composer
from layerwise.common.errors import InputError
from layerwise.config.run import RunConfig
from layerwise.sweep import slots
from layerwise.sweep.code import CodeDigests
from layerwise.sweep.display import SweepProgress
from layerwise.sweep.fingerprints import Fingerprinter
from layerwise.sweep.runs import STATUS, Run, Status, prepare_runs
from layerwise.sweep.slots import PoolSettings, Slot, allot_slots


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_rows("rows.csv")


def prepared(*words):
    composer = Composer(None)
    requests = composer.requests([*TINY, *words], multirun=True)
    wanted = [(RunConfig.parse(composer.settings(request)), request.swept) for request in requests]
    return list(dict.fromkeys(prepare_runs(wanted, Fingerprinter())))


def folders(*words):
    return [run.folder for run in prepared(*words)]


def test_folders_are_named_after_the_swept_values():
    runs = prepared("network.hidden=[4],[8,6]", "pretrain=freeze,rbm")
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


@pytest.mark.parametrize(
    ("after", "same"),
    [
        ('"""Doc."""\n\n# Why.\ndef grow( a,\n):\n    """Doc."""\n    return (f(a, "x") + 1)  # So.\n', True),
        ("def grow(a): return f(a, 'x') + 1.0", False),
        ("def grow(a): return f(a, 'y') + 1", False),
        ("def grow(a): return f('x', a) + 1", False),
        ("def grow(a): return f(a, 'x') - 1", False),
        ("def grow(a=None): return f(a, 'x') + 1", False),
        ("def grow(a): return f(a, 'x') +", False),
    ],
)
def test_only_code_that_can_change_a_result_counts(after, same):
    digests = []
    for source in ("def grow(a): return f(a, 'x') + 1", after):
        Path("own_method.py").write_text(source)
        digests.append(CodeDigests()(["own_method"]))
    assert (digests[0] == digests[1]) == same


def test_the_modules_that_a_users_module_imports_count():
    Path("own_method.py").write_text("import os, numpy, torch, absent\nfrom own_helper import rate\n")
    digests = []
    for rate in (1, 2):
        Path("own_helper.py").write_text(f"import own_method\nrate = {rate}\n")
        digests.append(CodeDigests()(["own_method", "lightning"]))
    assert [before == after for before, after in zip(*digests, strict=True)] == [True, True, False]


def test_the_code_of_commands_and_reports_does_not_count(monkeypatch):
    copy = shutil.copytree(Path(layerwise.__file__).parent, "copy", ignore=shutil.ignore_patterns("*.gz", "*.pyc"))
    before = CodeDigests()([])
    monkeypatch.setattr(layerwise.__spec__, "submodule_search_locations", [copy])
    for folder in ("cli", "sweep", "report", "nn"):
        with Path(copy, folder, "__init__.py").open("a") as module:
            module.write("changed = True\n")
        assert (CodeDigests()([]) == before) == (folder != "nn")


def test_a_cluster_job_gets_its_run_back_unless_the_data_has_changed():
    (run,) = prepared("protocol=hinton", "pretrain=rbm")
    assert Run.reopen(run.folder).config == run.config
    write_rows("rows.csv", seed=1)
    with pytest.raises(InputError, match="not what the sweep was started with"):
        Run.reopen(run.folder)


def test_progress_is_read_from_the_folders():
    done, failed, active, _waiting = runs = prepared("seed=0,1,2,3")
    progress = SweepProgress(runs, set())
    (done.folder / "result.json").touch()
    failed.record_failure("Too\nbad.", "Traceback\n")
    for run in (done, active):
        (run.folder / STATUS).write_text(Status(stage="finetune", fraction=0.5, notes=["Read it."]).model_dump_json())
    assert (progress.refresh(), progress.refresh()) == (["Read it."], [])
    assert (progress.summary(), progress.fraction, list(progress.active)) == (
        "1 of 4 finished, 1 failed",
        2.5 / 4,
        [active],
    )
    assert failed.failure() == "Too bad."


DIVIDED = """GPU 0: NVIDIA A100 (UUID: GPU-x)
  MIG 3g.20gb     Device  0: (UUID: MIG-a)
  MIG 3g.20gb     Device  1: (UUID: MIG-b)
GPU 1: NVIDIA A100 (UUID: GPU-y)"""


@pytest.fixture
def machine(monkeypatch):
    """Eight cores, and a torch that counts as many GPUs as it is told."""

    def set_up(gpus=0, gigabytes=64, usable=True, listing="", **environment):
        for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "CUDA_VISIBLE_DEVICES"):
            monkeypatch.delenv(name, raising=False)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        cuda = f"device_count = lambda: {gpus}; is_available = lambda: {usable and gpus > 0}"
        Path("torch.py").write_text(f"class cuda: {cuda}\n")
        Path("nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
        Path("nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(Path.cwd()))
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
        ({"gpus": 1, "CUDA_VISIBLE_DEVICES": "MIG-a,MIG-b"}, 9, "auto", {}, [Slot(4, "MIG-a"), Slot(4, "MIG-b")]),
        ({"gpus": 2, "listing": DIVIDED}, 9, "auto", {}, [Slot(2, "MIG-a"), Slot(2, "MIG-b"), Slot(2, "GPU-y")]),
        ({"gpus": 1, "listing": DIVIDED.splitlines()[-1]}, 9, "auto", {}, [Slot(8, "0")]),
        ({"gpus": 2, "usable": False}, 2, "cpu", {}, [Slot(4)] * 2),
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
    assert allot_slots(runs, device, PoolSettings(**settings)) == expected


def test_a_driver_too_old_for_torch_is_refused(machine):
    machine(gpus=2, usable=False)
    with pytest.raises(InputError, match=r"driver.*device=cpu"):
        allot_slots(4, "auto", PoolSettings())
