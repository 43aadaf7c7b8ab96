"""A run from a user's file to its folder, and on to new files, through the real command."""

import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from cli_samples import IN_PROCESS
from sklearn.base import clone
from sklearn.datasets import load_wine
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_samples import same_weights

from layerwise import DeepAutoencoder, load
from layerwise.cli import main
from layerwise.common.results import Result, Views

LABELS = np.array(["=1+1", "None", "<b>$x$"])


def train(out, *words):
    assert main(["train", IN_PROCESS, "device=cpu", f"out={out}", *words]) == 0
    [path] = out.glob("*/result.json")
    return path.parent, Result.read(path.parent)


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    data, path = load_wine(as_frame=True), tmp_path_factory.mktemp("data") / "wine.csv"
    frame = data.data.assign(kind=LABELS[data.target])
    frame.insert(0, "sample", [f"{row:05}" for row in range(len(frame))])
    frame.to_csv(path, index=False)
    return path, frame


@pytest.fixture(scope="module")
def classifier(wine, tmp_path_factory):
    words = [
        "data=file",
        f"data.path={wine[0]}",
        "data.label=kind",
        "data.log=true",
        "target=centroid",
        "classify=true",
    ]
    return train(
        tmp_path_factory.mktemp("out"), *words, "network.bottleneck=2", "compare_autoencoder=true", "effort=0.3"
    )


@pytest.fixture(scope="module")
def autoencoder(tmp_path_factory):
    words = [
        "data.chunk=3",
        "pretrain=freeze",
        "network.hidden=[32]",
        "network.bottleneck=2",
        "effort=0.15",
        "refine=3",
    ]
    return train(tmp_path_factory.mktemp("out"), *words)


def test_a_small_table_is_cross_validated_and_drawn_on_held_out_rows(classifier):
    folder, result = classifier
    assert result.rows == {"train": 178, "validation": 0, "test": 178, "folds": 5}
    assert (
        result.metrics["test/error_low"]
        <= 1 - result.metrics["test/accuracy"]
        < result.metrics["test/error_high"]
        < 0.15
    )
    assert result.metrics["test/chance_error"] == pytest.approx(1 - 71 / 178)
    assert result.metrics["test/p_value"] == 0.001
    assert dict(zip(result.classes, np.sum(result.confusion, 1), strict=True)) == dict(
        zip(LABELS, [59, 71, 48], strict=True)
    )
    assert "sample" not in result.ranking
    views = Views.model_validate_json((folder / "views.json").read_text())
    assert len({name for view in views.models[1:] for name in view.held_out.ids}) == 178
    assert all(not set(view.train.ids) & set(view.held_out.ids) for view in views.models[1:])
    assert [view.title for view in views.baselines] == ["PCA", "autoencoder"]


def test_labels_that_mean_nothing_give_no_evidence(tmp_path, capsys):
    pd.DataFrame(np.random.default_rng(0).normal(size=(40, 200))).add_prefix("g").assign(kind=["a", "b"] * 20).to_csv(
        tmp_path / "noise.csv", index=False
    )
    train(
        tmp_path / "out",
        "data=file",
        f"data.path={tmp_path / 'noise.csv'}",
        "data.label=kind",
        "target=centroid",
        "effort=0.3",
    )
    printed = " ".join(capsys.readouterr().out.split())
    assert "no evidence of separation" in printed
    assert "Strongest features" not in printed


def test_apply_matches_columns_by_name_and_repeats_the_preprocessing(classifier, wine, tmp_path):
    frame = wine[1]
    frame.drop(columns="kind").iloc[::-1, ::-1].to_csv(tmp_path / "new.csv", index=False)
    assert main(["apply", str(classifier[0]), str(tmp_path / "new.csv"), "-o", str(tmp_path / "out.csv")]) == 0
    out = pd.read_csv(tmp_path / "out.csv", dtype={"id": str}, keep_default_na=False).iloc[::-1]
    model, values = load(classifier[0]), frame.iloc[:, 1:-1]
    assert out.columns.tolist() == ["id", "code_1", "code_2", "label", "probability", "novelty", "unknown"]
    assert out["id"].tolist() == frame["sample"].tolist()
    np.testing.assert_allclose(out[["code_1", "code_2"]], model.transform(values), atol=1e-4)
    assert out["label"].tolist() == [label.replace("=", "'=") for label in model.predict(values)]


def test_apply_writes_an_autoencoders_errors_without_lightning_or_hydra(autoencoder, tmp_path):
    rows = np.random.default_rng(0).random((5, 784), np.float32)
    np.save(tmp_path / "new.npy", rows)
    script = (
        "import sys, layerwise, layerwise.cli as cli; cli.main(); layerwise.load(sys.argv[2]);"
        "print(sorted({'lightning', 'hydra', 'matplotlib'} & set(sys.modules)))"
    )
    words = ["apply", autoencoder[0], tmp_path / "new.npy", "-o", tmp_path / "out.csv"]
    assert subprocess.check_output([sys.executable, "-c", script, *words], text=True).endswith("[]\n")
    out = pd.read_csv(tmp_path / "out.csv")
    decoded = load(autoencoder[0]).inverse_transform(out[["code_1", "code_2"]])
    np.testing.assert_allclose(out["reconstruction_error"], np.square(decoded - rows).sum(1), rtol=1e-4)


def test_apply_never_overwrites_its_input(classifier, wine, capsys):
    assert main(["apply", str(classifier[0]), str(wine[0]), "-o", str(wine[0])]) == 1
    assert "is an input" in capsys.readouterr().err


def test_onnx_takes_the_files_own_units(classifier, wine, tmp_path):
    assert main(["export", str(classifier[0]), "-o", str(tmp_path / "model.onnx")]) == 0
    session, values = onnxruntime.InferenceSession(tmp_path / "model.onnx"), wine[1].iloc[:, 1:-1]
    codes, decoded, probabilities = session.run(None, {"rows": values.to_numpy(np.float32)})
    model = load(classifier[0])
    np.testing.assert_allclose(codes, model.transform(values), atol=1e-3)
    np.testing.assert_allclose(decoded, model.inverse_transform(codes), rtol=1e-3)
    np.testing.assert_allclose(probabilities, model.predict_proba(values), atol=1e-3)
    assert json.loads(session.get_modelmeta().custom_metadata_map["features"]) == values.columns.tolist()


def test_an_autoencoders_folder(autoencoder):
    folder, result = autoencoder
    metrics = result.metrics
    assert metrics["test/refined_sse"] < metrics["test/sse"] < metrics["pretrain/test/sse"]
    assert metrics["mean/test/sse"] == pytest.approx(52.9, abs=0.1)
    assert metrics["pca/test/sse"] == pytest.approx(43.9, abs=0.2)
    assert not result.collapsed
    assert not (folder / "checkpoints").exists()
    events = EventAccumulator(str(folder)).Reload()
    for stage in result.stages:
        shown = [event.value for event in events.Scalars(f"{stage.name}/loss")]
        assert shown == pytest.approx(stage.history["loss"])
    assert {"reconstructions", "filters", "decoded_plane", "embedding"} <= set(events.Tags()["images"])
    assert "held_out" in (folder / "projector_config.pbtxt").read_text()


def test_a_run_that_learns_only_the_mean_says_so(tmp_path, capsys):
    words = ["data=robot_arm", "data.rows=200", "data.size=20", "network.hidden=[8]", "effort=0.01"]
    _, result = train(tmp_path, *words, "protocol.finetune.optimizer.lr=1e-9")
    assert result.collapsed
    assert "COLLAPSED" in capsys.readouterr().out


def test_the_command_line_and_an_estimator_get_the_same_weights(wine, tmp_path):
    wine[1].head().assign(sample=list("abcde")).to_csv(tmp_path / "test.csv", index=False)
    words = [
        "data=file",
        f"data.path={wine[0]}",
        "data.label=kind",
        f"data.test_path={tmp_path / 'test.csv'}",
        "pretrain=freeze",
    ]
    loaded = load(train(tmp_path, *words, "effort=0.1", "seed=3")[0])
    for estimator in DeepAutoencoder(pretrain="freeze", effort=0.1, random_state=3), clone(loaded):
        fitted = estimator.set_params(device="cpu").fit(wine[1].iloc[:, 1:-1])
        assert same_weights(fitted.model_.weights(), loaded.model_.weights())


def test_a_class_too_small_to_split_is_named_and_can_be_left_out(wine, tmp_path, capsys):
    frame = wine[1].copy()
    frame.loc[0, "kind"] = "lone"
    frame.to_csv(tmp_path / "rows.csv", index=False)
    words = [
        "data=file",
        f"data.path={tmp_path / 'rows.csv'}",
        "data.label=kind",
        "target=centroid",
        "effort=0.02",
        "folds=1",
    ]
    assert main(["train", IN_PROCESS, f"out={tmp_path / 'a'}", *words]) == 1
    assert "ignore_classes=\"['lone']\"" in capsys.readouterr().err
    _, result = train(tmp_path / "b", *words, "ignore_classes=['lone']")
    assert result.rows["train"] + result.rows["test"] == 177


def test_a_loaded_run_takes_new_parameters(classifier, wine):
    changed = clone(load(classifier[0])).set_params(pretrain="stacked", protocol="thesis", effort=0.002)
    changed.fit(wine[1].iloc[:, 1:-1], wine[1]["kind"])
    assert changed.stages_[0].name == "pretrain_1"
    assert changed.model_.info.architecture.activation == "tanh"


def test_apply_takes_reading_settings_and_refuses_what_it_cannot_write(classifier, wine, tmp_path, capsys):
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    wine[1].assign(kind="größer").to_csv(new, index=False, encoding="utf-16")
    assert main(["apply", str(classifier[0]), str(new), "-o", str(out), "data.encoding=utf-16"]) == 0
    assert len(pd.read_csv(out)) == 178
    assert main(["apply", str(classifier[0]), str(wine[0]), "-o", str(classifier[0] / "result.json")]) == 1
    assert "end the name with .csv" in capsys.readouterr().err


def test_the_training_file_under_another_name_is_no_test_set(wine, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(wine[0].parent)
    assert main(["train", "data=file", "data.path=wine.csv", f"data.test_path={wine[0]}", f"out={tmp_path}"]) == 1
    assert "the same file" in capsys.readouterr().err
