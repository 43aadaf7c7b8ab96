"""The examples of docs/extending.md run as written, but briefly."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from cli_samples import IN_PROCESS

from layerwise.cli import main
from layerwise.common.results import RESULT, Result

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.DOTALL | re.MULTILINE))
BRIEFLY = [IN_PROCESS, "effort=0.02", "folds=1", "network.hidden=[8]", "network.bottleneck=4", "device=cpu"]


@pytest.fixture(scope="module", autouse=True)
def working_directory(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("extending"))
        patch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
        for name, text in FILES.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        forget_modules()  # other pages have files of the same names
        yield
        forget_modules()


def forget_modules():
    for name in FILES:
        sys.modules.pop(name.removesuffix(".py"), None)


def follow(section, out):
    """The results of a section's commands."""
    commands = "".join(re.findall(r"```sh\n(.*?)```", SECTIONS[section], re.DOTALL))
    for line in commands.replace("\\\n", "").splitlines():
        _, *words = shlex.split(line)
        assert main(words + BRIEFLY * (words[0] == "train")) == 0, line
    return [Result.read(path.parent) for path in Path(out).glob(f"*/{RESULT}")]


@pytest.fixture(scope="module")
def plain(working_directory):
    (result,) = follow("A data set", "plain")
    return result


def test_a_data_set(plain):
    assert sum(plain.rows.values()) == 300


def test_a_loss_logs_its_penalty():
    (result,) = follow("A loss", "loss")
    assert [list(stage.logged) for stage in result.stages] == [["covariance"], ["covariance"], []]
    assert "covariance" in next(Path("loss").glob("*/report.html")).read_text(encoding="utf-8")


def test_a_target_brings_its_loss(plain):
    (result,) = follow("A target", "target")
    # The Huber loss of a pixel is at most delta times its error.
    assert result.stages[0].history["loss"][0] < 0.1 * 64 < plain.stages[0].history["loss"][0]


def test_a_pair_opens_only_if_trusted(capsys):
    follow("A pair of layers", "pair")
    assert Path("pair.onnx").stat().st_size
    assert main(["export", "pair", "-o", "other.onnx"]) == 1
    assert "--trust my_pair" in capsys.readouterr().err


def test_a_callback_watches_without_changing_the_result(plain):
    (result,) = follow("A callback", "callback")
    assert all(norm > 0 for _, norm in result.stages[0].logged["gradient_norm"])
    assert "gradient_norm" in next(Path("callback").rglob("metrics.csv")).read_text()
    assert result.metrics == pytest.approx(plain.metrics)


def test_a_metric():
    (result,) = follow("A metric", "metric")
    assert 0 < result.metrics["test/mae"] <= np.sqrt(result.metrics["test/sse"] / 64)


def test_a_search_chooses_on_validation_rows():
    pytest.importorskip("optuna")
    results = follow("A search", "search")
    assert len({result.config["pretrain"]["weight"] for result in results}) == 3
    best = min(results, key=lambda result: result.metrics["validation/sse"])
    found = yaml.safe_load(Path("search/optimization_results.yaml").read_text())
    assert found["best_params"] == {"pretrain.weight": best.config["pretrain"]["weight"]}
