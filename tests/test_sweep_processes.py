"""Sweeps with real workers, which raise, die, race and are stopped."""

import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from cli_samples import TINY, finish, results, start, write_rows
from safetensors.numpy import load_file

from layerwise.common.results import FAILURE, MODEL, RESULT

METHOD = """
import os, pathlib, sys, time

from layerwise.pretrain.freeze import freeze


def troubled(problem, depth, seed):
    if depth == 1:
        with open("attempts", "a") as attempts:
            print(seed, os.getpid(), file=attempts)
        print("chatter")
        if (trouble := pathlib.Path(f"trouble{seed}")).exists():
            exec(trouble.read_text())
    yield from freeze(problem, depth)
"""
SWEEP = ["train", "-m", *TINY, "pretrain=freeze", "pretrain._target_=method.troubled", "pretrain.seed=${seed}"]
ONE_WORKER = "hydra.launcher.cpu_workers=1"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows("rows.csv")
    Path("method.py").write_text(METHOD)
    Path("attempts").touch()


def attempts():
    """The seed and the process of each."""
    return [tuple(map(int, line.split())) for line in Path("attempts").read_text().splitlines()]


def file_of(seed, name, out="outputs/file"):
    (folder,) = Path(out).glob(f"seed-{seed}_*")
    return folder / name


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_run_fails_alone_and_is_tried_again():
    Path("trouble0").write_text("os.kill(os.getpid(), 9)")
    Path("trouble1").write_text("sys.exit(0)")
    for seed in (2, 3):
        Path(f"trouble{seed}").write_text(
            "from layerwise.common.errors import InputError; raise InputError('No such luck.')"
        )
    Path("trouble5").write_text("raise MemoryError('too much')")
    status, out, errors = finish(start(*SWEEP, "seed=range(0,6)", ONE_WORKER))

    assert (status, list(results("outputs/file"))) == (1, ["seed-4"])
    assert "Report: " in out
    assert "5 of 6 runs failed" in errors
    assert "seed-0: Its process crashed or was killed" in errors
    assert "seed-1: It was ended by SystemExit(0)" in errors
    assert (errors.count("No such luck."), errors.count("seed-2, seed-3: No such luck.")) == (1, 1)
    assert "seed-5: MemoryError: too much" in errors
    assert "in troubled" in file_of(5, FAILURE).read_text()
    assert [word for word in ("Traceback", "chatter", "\x1b", "Warning") if word in out + errors] == []
    assert file_of(4, "log.txt").read_text() == "chatter\n"
    assert len({process for seed, process in attempts() if seed >= 2}) == 1

    for trouble in Path().glob("trouble*"):
        trouble.unlink()
    status, out, errors = finish(start(*SWEEP, "seed=range(0,6)", ONE_WORKER))
    assert (status, errors, len(results("outputs/file"))) == (0, "", 6)
    assert [seed for seed, _ in attempts()[6:]] == [0, 1, 2, 3, 5]
    assert not list(Path("outputs").rglob(FAILURE))
    assert {path.name for path in Path().iterdir()} <= {"rows.csv", "method.py", "attempts", "outputs", "__pycache__"}


def test_two_commands_divide_a_sweep_and_both_report_all_of_it():
    # Whichever command takes the first run holds it until the other has taken the last.
    Path("trouble0").write_text("while len(pathlib.Path('attempts').read_text().splitlines()) < 3: time.sleep(0.05)")
    commands = [start(*SWEEP, "seed=0,1,2", ONE_WORKER) for _ in range(2)]
    ends = [finish(command) for command in commands]
    assert [(status, errors) for status, _, errors in ends] == [(0, "")] * 2
    assert sorted(seed for seed, _ in attempts()) == [0, 1, 2]
    first, second = (out[out.index("\n\n") :] for _, out, _ in ends)
    assert first == second


@pytest.mark.parametrize(("stop", "expected"), [(signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_workers_end_with_their_command_and_what_is_done_stays(stop, expected):
    Path("trouble1").write_text("time.sleep(600)")
    command = start(*SWEEP, "seed=0,1,2", ONE_WORKER)
    try:
        wait_until(lambda: len(attempts()) == 2 or command.poll() is not None)
    finally:
        command.send_signal(stop)
    status, _, errors = finish(command)
    wait_until(lambda: is_gone(attempts()[1][1]))
    assert (status, list(results("outputs/file"))) == (expected, ["seed-0"])
    assert stop == signal.SIGKILL or errors == "Stopped with 1 of 3 finished. The same command goes on from here.\n"


def test_submitit_gives_the_local_results_and_a_killed_job_fails_alone():
    pytest.importorskip("submitit")
    Path("trouble0").write_text("os.kill(os.getpid(), 9)")
    status, out, errors = finish(start(*SWEEP, "seed=0,1", "hydra/launcher=submitit_local", "out=far away (1)"))
    assert (status, "Report: " in out) == (1, True)
    assert "seed-0: Its process crashed or was killed" in errors
    assert {path.name for path in Path().iterdir() if path.is_dir()} <= {"far away (1)", "__pycache__"}

    assert finish(start(*SWEEP, "seed=1"))[0] == 0
    (local,) = Path("outputs/file").glob(f"*/{RESULT}")
    np.testing.assert_equal(load_file(file_of(1, MODEL, "far away (1)")), load_file(local.with_name(MODEL)))
