"""`hydra/sweeper=optuna`. Most of these search a formula that stands in for training."""

import math
import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml
from cli_samples import IN_PROCESS, TINY, finish, finish_untrained, results, start, write_rows

from layerwise.cli import main
from layerwise.common.errors import DivergedError

optuna = pytest.importorskip("optuna")

SEARCH = ["train", *TINY, "hydra/sweeper=optuna"]
RATE = "protocol.finetune.optimizer.lr"
RATES = f"{RATE}=tag(log,interval(1e-5,1))"
SPY = """
import lightning, os

def callback():
    open(f"{os.getpid()}.pid", "w").close()
    return lightning.Callback()
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_rows("rows.csv")


@pytest.fixture
def trained(monkeypatch):
    """The configs that were trained. Validation rows favour a rate of 0.01, and test rows anything else."""
    configs = []

    def execute(config, folder, fingerprints, listener):
        if Path("stop").exists() and len(configs) == 6:
            raise KeyboardInterrupt
        configs.append(config)
        rate = config.protocol.finetune.optimizer.options.get("lr", 1)
        if rate > 2:
            raise DivergedError("It diverged.")
        miss = abs(math.log10(rate) + 2)
        metrics = {"validation/sse": miss, "test/sse": 9 - miss, "validation/accuracy": 0.9 - miss / 10}
        headline = "test/accuracy" if config.classify else "test/sse"
        finish_untrained(config, folder, fingerprints, metrics=metrics | {"test/accuracy": 0.5}, headline=headline)

    monkeypatch.setattr("layerwise.run.job.execute", execute)
    monkeypatch.setattr("layerwise.report.write_report", lambda directory: directory)
    return configs


def best(out="outputs/file"):
    return yaml.safe_load(Path(out, "optimization_results.yaml").read_text())


def test_a_search_trains_on_one_worker_and_names_settings_that_give_its_best_run(capsys):
    budget = ["hydra.sweeper.n_trials=2", "hydra.sweeper.n_jobs=1", "hydra.launcher.cpu_workers=1"]
    Path("spy.py").write_text(SPY)
    spied = [*TINY, "callbacks.spy._target_=spy.callback"]
    status, out, errors = finish(start("train", *spied, "hydra/sweeper=optuna", RATES, *budget))
    assert (status, errors, len(list(Path().glob("*.pid")))) == (0, "", 1)
    found = results("outputs/file").values()
    assert [result.rows["validation"] for result in found] == [12, 12]
    assert best()["best_value"] == min(result.metrics["validation/sse"] for result in found)
    assert main(["train", *spied, *shlex.split(re.findall(r"The best of 2 trials.*\n(.*)", out)[0])]) == 0
    assert f"Already finished: {best()['run']}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "words",
    [[], ["classify=true"], ["hydra.sweeper.metric=validation/accuracy", "hydra.sweeper.direction=maximize"]],
)
def test_optuna_is_told_and_the_best_is_chosen_by_validation_rows(words, trained, monkeypatch):
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    monkeypatch.setattr(optuna, "create_study", lambda sampler: study)
    assert main([*SEARCH, RATES, IN_PROCESS, "hydra.sweeper.n_trials=5", *words]) == 0
    rates = [config.protocol.finetune.optimizer.options["lr"] for config in trained]
    nearest = min(rates, key=lambda rate: abs(math.log10(rate) + 2))
    assert best()["best_params"][RATE] == nearest == pytest.approx(study.best_params[RATE], rel=1e-4)
    assert {config.data.validation for config in trained} == {0.2}


def test_a_stopped_search_resumes_and_a_finished_one_can_be_extended(trained):
    words = [*SEARCH, RATES, IN_PROCESS, "pretrain=none,freeze"]
    Path("stop").touch()
    assert main([*words, "hydra.sweeper.n_trials=14"]) == 130
    Path("stop").unlink()
    assert main([*words, "hydra.sweeper.n_trials=14"]) == main([*words, "hydra.sweeper.n_trials=16"]) == 0
    assert len(trained) == 16
    assert main([*words, "hydra.sweeper.n_trials=16", "out=unbroken"]) == 0
    assert results("outputs/file").keys() == results("unbroken").keys()


def test_a_search_in_a_file_draws_from_each_kind_of_space(trained):
    params = {
        "network.hidden": "choice([4],[8,4])",
        "network.bottleneck": "range(2,8,2)",
        "restarts": "tag(log,int(interval(1,9)))",
        "effort": "range(0.25,1.0,0.25)",
        "pretrain": "glob(*freeze)",
        "pretrain.sparsity": "interval(0,1)",
    }
    experiment = {"defaults": [{"override /hydra/sweeper": "optuna"}], "hydra": {"sweeper": {"params": params}}}
    experiment["hydra"]["sweeper"]["n_trials"] = 10
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/search.yaml").write_text("# @package _global_\n" + yaml.safe_dump(experiment))
    data = ["data=file", "data.path=rows.csv", "data.validation=7"]
    assert main(["train", "--config-dir", "mine", "+experiment=search", *data, IN_PROCESS]) == 0
    assert {config.network.hidden for config in trained} == {(4,), (8, 4)}
    assert {config.network.bottleneck for config in trained} == {2, 4, 6}
    assert {config.effort for config in trained} == {0.25, 0.5, 0.75}
    assert {config.pretrain.name for config in trained} == {"freeze", "no_freeze"}
    assert {1} < {config.restarts for config in trained} <= set(range(1, 10))
    assert len({config.pretrain.sparsity for config in trained}) == 10
    assert {config.data.validation for config in trained} == {7}


def test_a_search_goes_on_past_refused_and_failed_trials(trained, capsys):
    assert main([*SEARCH, f"{RATE}=0.01,3", "restarts=0,1", IN_PROCESS]) == 1
    out, errors = capsys.readouterr()
    assert (best()["best_params"], len(trained) >= 2) == ({RATE: 0.01, "restarts": 1}, True)
    assert ("restarts=0" in out, errors.count("It diverged.")) == (True, 1)


def test_a_search_in_which_nothing_trains_ends_early(trained):
    assert main([*SEARCH, f"{RATE}=interval(3,4)", "hydra.sweeper.n_trials=100", IN_PROCESS]) == 1
    assert len(trained) == 8


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ([], "nothing to search"),
        (["seed=0,1"], "luckiest"),
        (["network.bottleneck=interval(2,9)"], "network.bottleneck"),
        ([f"{RATE}=tag(log,interval(0,1))"], "cannot be searched"),
        ([f"{RATE}=tag(lag,interval(0,1))"], "only tag"),
        ([RATES, "hydra.sweeper.metric=test/sse"], "not on validation rows"),
        ([RATES, "hydra.sweeper.metric=validation/sse"], "direction"),
        ([RATES, "hydra.sweeper.storage=a.db"], "storage is not a setting"),
        ([RATES, "hydra.sweeper.sampler.seed=null"], "resume"),
        ([RATES, "hydra.sweeper.sampler.sead=1"], "sead"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused_before_training(words, part, capsys):
    assert main([*SEARCH, *words]) == 1
    assert part in capsys.readouterr().err
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ([RATES, "hydra.sweeper.direction=maximize"], "worst validation/sse"),
        ([RATES, "hydra.sweeper.metric=validation/f1", "hydra.sweeper.direction=maximize"], "validation/accuracy"),
        (["classify=true,false"], "set hydra.sweeper.metric"),
    ],
)
def test_trials_are_judged_by_one_metric_that_they_have(words, part, trained, capsys):
    assert main([*SEARCH, *words, IN_PROCESS]) == 1
    assert part in capsys.readouterr().err
