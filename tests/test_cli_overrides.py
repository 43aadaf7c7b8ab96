"""What a command asks for, and what it refuses. Nothing here trains."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from cli_samples import TINY, finish, start, write_rows
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from layerwise.cli import main
from layerwise.cli.compose import Composer
from layerwise.cli.overrides import parse
from layerwise.cli.values import with_values
from layerwise.common.errors import InputError
from layerwise.common.paths import CONF
from layerwise.common.schema import dotted
from layerwise.config.run import RunConfig

SWEEPING = "# @package _global_\nexperiment: {name}\nhydra:\n  sweeper:\n    params:\n      seed: {seeds}\n"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_rows("rows.csv")
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/a.yaml").write_text(SWEEPING.format(name="a", seeds="1,2"))
    Path("mine/experiment/b.yaml").write_text(SWEEPING.format(name="b", seeds="range(3,5)"))
    Path("mine/experiment/headless.yaml").write_text("effort: 2\n")
    Path("mine/experiment/torn.yaml").write_text("effort: [2\n")


def asked(*words, multirun=True):
    composer = Composer(Path("mine"))
    return [composer.settings(request) for request in composer.requests(list(words), multirun)]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["+experiment=a"], [("a", 1), ("a", 2)]),
        (["+experiment=a,b"], [("a", 1), ("a", 2), ("b", 3), ("b", 4)]),
        (["+experiment=a", "seed=7"], [("a", 7)]),
        (["+experiment=a", "++seed=7"], [("a", 7)]),
        (["seed=8,9", "+experiment=b"], [("b", 8), ("b", 9)]),
    ],
)
def test_an_experiments_sweep_is_kept_unless_it_is_replaced(words, expected):
    assert [(run["experiment"], run["seed"]) for run in asked(*words)] == expected


def test_an_experiment_sweeps_without_the_flag():
    assert [run["seed"] for run in asked("+experiment=a", multirun=False)] == [1, 2]


def test_each_run_is_what_hydra_composes_by_itself():
    fixed = ["data.chunk=3", "protocol=thesis", "+protocol.finetune.optimizer.extra=${seed}"]
    runs = asked("pretrain=rbm,denoising", "network.hidden=[4],[8,6]", *fixed)
    with initialize_config_dir(str(CONF), version_base="1.3"):
        expected = [
            OmegaConf.to_object(compose("config", [f"pretrain={method}", f"network.hidden={hidden}", *fixed]))
            for method in ("rbm", "denoising")
            for hidden in ("[4]", "[8,6]")
        ]
    assert runs == expected


@pytest.mark.parametrize("name", ["a b.csv", "a,b.csv", "Größe (1) [x].csv", 'k=v\'s "q".csv', "${seed}.csv", "2024"])
def test_a_file_may_have_any_name(name):
    write_rows(name)
    assert [run["data"]["path"] for run in asked("data=file", f"data.path={name}")] == [name]


def test_overrides_lie_on_either_side_of_flags(capsys):
    assert (
        main(["train", "+experiment=b", "-m", "effort=2,3", "--config-dir", "mine", "--cfg", "job", "restarts=4"]) == 0
    )
    shown = yaml.safe_load(capsys.readouterr().out)
    assert (shown["experiment"], shown["seed"], shown["effort"], shown["restarts"]) == ("b", 3, 2, 4)
    assert "hydra" not in shown


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        (["sead=1"], ["sead is not a setting", "seed"]),
        (["network.hiden=[3]"], ["network.hiden", "network.hidden, network.bottleneck"]),
        (["data.path=rows.csv"], ["data.path needs data=eeg or data=file"]),
        (["target=centroid", "neighborhood.k=5"], ["need target=neighborhood"]),
        (["pretrain=freeze", "pretrain.level=0.2"], ["pretrain.level needs pretrain=denoising"]),
        (["pretrain=frieze"], ["pretrain=frieze", "freeze, no_freeze"]),
        (["+experiment=c"], ["+experiment=c", "a, b"]),
        (["experiment=a"], ["+experiment=a"]),
        (["-m", "target=input,centriod"], ["target=centriod", "centroid, input"]),
        (["-m", "data.chunk=range(8,12)"], ["data.chunk=10", "9"]),
        (["seed=1,2"], ["seed", "-m"]),
        (["-m", "seed=range(0,1000000000)"], ["10,000"]),
        (["-m", "seed=range(0,200)", "restarts=range(1,200)"], ["10,000"]),
        (["-m", "seed=interval(0,1)"], ["no values"]),
        (["data=file", "data.path=my", "rows.csv"], ["'rows.csv'", "quotes"]),
        (["-m", "data=file", "data.path=rows.csv,absent.csv"], ["absent.csv"]),
        (["seed=${nothing}"], ["seed", "nothing"]),
        (["pretrain._target_=nowhere.method"], ["'nowhere'"]),
        (["+experiment=headless"], ["# @package _global_"]),
        (["+experiment=torn"], ["torn.yaml"]),
        (["hydra.sweep.dir=elsewhere"], ["hydra.sweep.dir", "out="]),
        (["hydra.launcher.cpu_workers=0"], ["cpu_workers=0"]),
        (["hydra.launcher.workers=2"], ["hydra.launcher.cpu_workers"]),
        (["hydra/job_logging=default"], ["hydra/job_logging has no effect"]),
        (["+hydra.callbacks.log._target_=a.B"], ["hydra.callbacks.log", "Lightning callback"]),
        (["hydra.sweeper.n_trials=3"], ["hydra.sweeper.n_trials", "hydra/sweeper=optuna"]),
        (["hydra.sweeper.max_batch_size=3"], ["hydra.sweeper.max_batch_size has no effect"]),
        (["hydra/sweeper=ax"], ["hydra/sweeper=ax", "basic, optuna"]),
        (["hydra/launcher=nothing"], ["nothing", "local"]),
        (["+experiment=a", "hydra.mode=RUN"], ["hydra.mode=RUN"]),
        (["-m", "effort=tag(log,range(1,3))"], ["tag", "optuna"]),
        (["out=${hydra:runtime.output_dir}"], ["out: ${hydra:runtime.output_dir} has no value", "runtime.cwd"]),
        (["+width=3"], ["width is not a setting"]),
        (["~sead"], ["sead is not a setting"]),
        (["hydra/launcher=basic", "+hydra.launcher.cpu_workers=2"], ["cpu_workers is not a setting"]),
        (["--resolve"], ["--cfg"]),
        (["out=rows.csv"], ["rows.csv"]),
    ],
)
def test_bad_input_gets_one_line_before_anything_is_written(words, parts, capsys):
    assert main(["train", "--config-dir", "mine", *words]) == 1
    out, errors = capsys.readouterr()
    assert (out, errors.count("\n")) == ("", 1)
    assert [part for part in parts if part not in errors] == []
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("node", "part"),
    [
        ("{run: {dir: elsewhere}}", "hydra.run.dir has no effect"),
        ("{job: {chdir: true}}", "hydra.job.chdir has no effect"),
        ("{job: {env_set: {A: b}}}", "hydra.job.env_set.A has no effect"),
        ("{callbacks: {log: {_target_: a.B}}}", "hydra.callbacks.log._target_ has no effect"),
        ("{sweeper: {max_batch_size: 2}}", "hydra.sweeper.max_batch_size has no effect"),
        ("{sweeper: {n_trials: 2}}", "n_trials"),
        ("{sweeper: {params: {hydra.launcher.cpu_workers: 2}}}", "cannot be swept"),
        ("{launcher: {workers: 2}}", "workers is not a setting"),
        ("{launcher: {cpu_workers: 1}}", "a command each"),
    ],
)
def test_nothing_under_hydra_in_a_file_is_ignored(node, part, capsys):
    Path("mine/experiment/own.yaml").write_text(f"# @package _global_\nhydra: {node}\n")
    experiments = "a,own" if "command" in part else "own"
    assert main(["train", "--config-dir", "mine", "-m", f"+experiment={experiments}", *TINY]) == 1
    assert part in capsys.readouterr().err


def test_a_swept_file_cannot_set_hydra():
    Path("mine/size").mkdir()
    Path("mine/size/small.yaml").write_text("# @package _global_\neffort: 0.5\n")
    Path("mine/size/large.yaml").write_text("# @package _global_\nhydra: {sweeper: {params: {seed: '1,2'}}}\n")
    assert [run["seed"] for run in asked("+size=large")] == [1, 2]
    with pytest.raises(InputError, match="size=large is one value of a sweep"):
        asked("+size=glob(*)")


def test_interpolations_reach_helper_keys_and_what_hydra_knows():
    words = ["+width=3,4", "network.bottleneck=${width}", "pretrain=rbm"]
    runs = asked(*words, "out=${hydra:runtime.cwd}/${hydra:runtime.choices.pretrain}/${now:%f}")
    assert [RunConfig.parse(run).network.bottleneck for run in runs] == [3, 4]
    assert runs[0]["out"] == runs[1]["out"]
    assert Path(runs[0]["out"]).parent == Path.cwd() / "rbm"


def test_the_hydra_node_may_interpolate_settings_and_helper_keys():
    hydra = "{launcher: {cpu_workers: '${restarts}'}, sweeper: {params: {seed: 'range(${draws})'}}}"
    Path("mine/experiment/own.yaml").write_text(f"# @package _global_\ndraws: 9\nhydra: {hydra}\n")
    words = ["+experiment=own", "draws=2", "restarts=3"]
    assert [RunConfig.parse(run).seed for run in asked(*words)] == [0, 1]
    assert Composer(Path("mine")).sweeps(words, multirun=False)[0].hydra.launcher.cpu_workers == 3


def test_the_commands_target_replaces_the_word_in_an_experiment():
    Path("mine/experiment/own.yaml").write_text("# @package _global_\ntarget: centroid\n")
    assert asked("+experiment=own") == asked("target=centroid")
    assert asked("+experiment=own", "target=input,neighborhood") == asked("target=input,neighborhood")


def test_lightnings_and_the_users_parts_are_named_without_a_plus():
    words = ["trainer.gradient_clip_val=1", "callbacks.rates._target_=a.B", "callbacks.rates.often=true", "logger=csv"]
    words += ["protocol.finetune.scheduler._target_=a.C", "network.pair._target_=a.D", "metrics.mae._target_=a.E"]
    config = dict(dotted(RunConfig.parse(*asked(*words)).plain()))
    assert [config[word.partition("=")[0]] for word in words if word != "logger=csv"] == [
        1,
        "a.B",
        True,
        "a.C",
        "a.D",
        "a.E",
    ]
    assert config["logger._target_"].endswith("CSVLogger")
    assert asked("logger._target_=a.F", "logger.name=x")[0]["logger"] == {"_target_": "a.F", "name": "x"}


def test_a_data_target_needs_no_choice_of_file():
    (run,) = asked("data.root=here", "data._target_=own.Rows")
    assert run["data"].items() >= {"name": "custom", "_target_": "own.Rows", "root": "here"}.items()


def test_keys_that_the_user_names_need_no_plus():
    composed = OmegaConf.create({"trainer": {"precision": 32}, "stage": {"scheduler": None, "optimizer": {"lr": 1}}})
    words = ["trainer.gradient_clip_val=1", "stage.scheduler.gamma=2", "stage.scheduler._target_=a.B"]
    words += ["stage.optimizer.eps=3", "stage.optimizer._target_=c.D", "~stage.optimizer.lr"]
    assert with_values(composed, [parse(word) for word in words]) == {
        "trainer": {"precision": 32, "gradient_clip_val": 1},
        "stage": {"scheduler": {"gamma": 2, "_target_": "a.B"}, "optimizer": {"eps": 3, "_target_": "c.D"}},
    }
    with pytest.raises(InputError, match="eps is not a setting"):
        with_values(composed, [parse("stage.optimizer.eps=3")])


def test_info_shows_how_the_first_run_is_composed():
    status, out, _ = finish(start("train", "--config-dir", "mine", "+experiment=b", "pretrain=rbm", "--info", "config"))
    assert status == 0
    assert [part for part in ("experiment: b", "pretrain/rbm", "seed: 3", "mine") if part not in out] == []


def test_a_file_that_a_shipped_one_would_hide_is_refused(capsys):
    Path("mine/pretrain").mkdir()
    Path("mine/pretrain/freeze.yaml").write_text("name: other\n")
    assert main(["train", "--config-dir", "mine", *TINY]) == 1
    assert "Rename it" in capsys.readouterr().err


def test_a_refusal_does_not_wait_for_torch():
    assert finish(start("train", *TINY, "effort=-1"))[0] == 1


def test_the_checkouts_entry_point_gives_help_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "src.train", "--help"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=True)
    assert "pretrain: denoising, freeze" in done.stdout
    assert "torch" not in done.stderr
