"""One model gives one answer, through `apply`, `load` and ONNX; and `apply` guards its input and its output."""

from pathlib import Path

import anndata
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from cli_samples import IN_PROCESS
from safetensors.torch import load_file, save_file
from scipy import sparse

from layerwise import CentroidClassifier, DeepAutoencoder, load
from layerwise.cli import main
from layerwise.common.checksum import checksum
from layerwise.nn.storage import load_model

QUICK = {"hidden": (16,), "effort": 0.3, "random_state": 0}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Only the first feature tells the classes apart."""
    labels, path = np.arange(200) % 2, tmp_path_factory.mktemp("model") / "model"
    frame = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (200, 6)) + np.outer(labels, [6, 0, 0, 0, 0, 0]))
    frame = frame.add_prefix("g")
    CentroidClassifier(**QUICK).fit(frame, labels).save(path)
    return str(path), frame, labels


def apply(model, frame, *words):
    frame.to_csv("new.csv", index=False)
    return main(["apply", model, "new.csv", "-o", "out.csv", *words])


def test_only_our_own_output_is_replaced(fitted, capsys):
    model, frame, _ = fitted
    frame.to_csv("out.csv")
    assert apply(model, frame) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert "g0" in pd.read_csv("out.csv")
    assert apply(model, frame, "--overwrite") == apply(model, frame) == 0


def test_a_file_in_other_units_is_stopped_with_a_way_on(fitted, capsys):
    model, frame, _ = fitted
    assert apply(model, 1000 * frame) == 1
    assert "times larger" in capsys.readouterr().err
    assert apply(model, 1000 * frame, "--anyway") == 0
    assert pd.read_csv("out.csv")["unknown"].all()


def test_lacking_features_are_counted_or_refused_by_their_importance(fitted, capsys):
    model, frame, labels = fitted
    assert apply(model, frame.drop(columns="g4")) == 0
    assert "lacks 1 feature of the model" in capsys.readouterr().out
    assert (pd.read_csv("out.csv")["label"] == labels).mean() > 0.98
    assert apply(model, frame.drop(columns="g0")) == 1
    assert "of the importance" in capsys.readouterr().err


def test_a_panel_needs_only_its_own_columns(fitted, capsys):
    _, frame, labels = fitted
    model = CentroidClassifier(select=1, **QUICK).fit(frame, labels)
    model.save("panel")
    assert model.selected_features_.tolist() == [0]
    assert apply("panel", frame[["g0"]]) == 0
    assert "lacks" not in capsys.readouterr().out
    np.testing.assert_allclose(pd.read_csv("out.csv")["probability"], model.predict_proba(frame).max(1), atol=1e-6)


def test_counts_are_normalised_by_the_model_and_written_back_for_scanpy():
    random, types = np.random.default_rng(0), np.arange(240) % 3
    rates = np.exp(random.normal(size=(3, 40)))[types] * np.where(np.arange(240) < 120, 1, 12)[:, None]
    cells = anndata.AnnData(sparse.csr_matrix(random.poisson(rates), dtype=np.float32))
    cells.var_names, cells.obs["type"] = [f"G{gene}" for gene in range(40)], np.array(list("BTN"))[types]
    cells[:120].copy().write_h5ad("atlas.h5ad")
    cells[120:].copy().write_h5ad("query.h5ad")
    words = ["data=file", "data.path=atlas.h5ad", "data.label=type", "data.columns=[G1*,G2*]", "target=centroid"]
    assert main(["train", IN_PROCESS, *words, "classify=true", "folds=1", "effort=0.2", "network.hidden=[16]"]) == 0
    assert main(["apply", "outputs/file", "query.h5ad", "-o", "out.h5ad"]) == 0
    out, model = anndata.read_h5ad("out.h5ad"), load("outputs/file")
    assert (out.obs["layerwise_label"] == out.obs["type"]).all()
    assert (out.shape, out.obsm["X_layerwise"].shape) == ((120, 40), (120, 3))

    counts = out.to_df()
    kept = counts[model.feature_names_in_[:-1]]
    raw = kept.assign(**{model.feature_names_in_[-1]: counts.sum(axis=1) - kept.sum(axis=1)})
    np.testing.assert_allclose(model.transform(raw), out.obsm["X_layerwise"], atol=1e-4)
    shares = raw.div(raw.sum(axis=1), axis=0)
    for logged in np.log1p(5000 * shares), np.log2(1 + 1e4 * shares), np.log2(1 + 1e6 * shares):
        np.testing.assert_allclose(model.transform(logged), out.obsm["X_layerwise"], atol=1e-3)


@pytest.mark.parametrize(("normalize", "change"), [("log", lambda x: 1e-9 * x), ("none", lambda x: 1e9 + x)])
def test_onnx_agrees_on_tiny_values_offsets_and_gaps(fitted, normalize, change):
    values = change(fitted[1].to_numpy())
    values[::7, 2] = np.nan
    model = CentroidClassifier(normalize=normalize, **QUICK).fit(values, fitted[2])
    model.save("model")
    assert main(["export", "model", "-o", "model.onnx"]) == 0
    rows = values if normalize == "none" else np.float32(values)
    codes, decoded, probabilities = onnxruntime.InferenceSession("model.onnx").run(None, {"rows": rows})
    np.testing.assert_allclose(codes, model.transform(values), atol=1e-3)
    np.testing.assert_allclose(decoded, model.inverse_transform(codes), rtol=1e-4)
    np.testing.assert_allclose(probabilities, model.predict_proba(values), atol=1e-3)


def test_a_model_with_an_unexpected_tensor_is_refused(fitted):
    DeepAutoencoder(**QUICK).fit(fitted[1]).save("model")
    tensors = load_file("model")
    tensors["later.weight"] = tensors["inputs.center"].clone()
    info = load_model(Path("model")).info.model_dump_json(by_alias=True)
    save_file(
        tensors, "other", {"layerwise": info, "checksum": checksum(info, {k: v.numpy() for k, v in tensors.items()})}
    )
    with pytest.raises(ValueError, match="is not a model of this"):
        load("other")


def test_a_loaded_classifier_keeps_its_target(fitted):
    words = ["data=file", "data.path=rows.csv", "data.label=kind", "classify=true", "folds=1", "effort=0.02"]
    fitted[1].assign(kind=fitted[2], g3=np.r_[99999, fitted[1]["g3"][1:]]).to_csv("rows.csv", index=False)
    assert main(["train", IN_PROCESS, *words]) == 0
    assert load("outputs/file").target == "input"
    assert "g3 of row" in next(Path("outputs").rglob("result.json")).read_text()


def test_one_column_in_other_units_is_named(fitted, capsys):
    model, frame, _ = fitted
    assert apply(model, frame.assign(g2=2.5 * frame["g2"])) == 1
    assert "on another scale: 'g2'" in capsys.readouterr().err


def test_a_row_without_its_telling_values_is_unknown(fitted):
    assert load(fitted[0]).novelty(fitted[1][:2].assign(g0=[np.nan, 11])).round(2).tolist()[0] == 1


def test_a_classifier_starts_from_a_run_that_held_out_the_same_rows(fitted, capsys):
    fitted[1].assign(kind=fitted[2]).to_csv("rows.csv", index=False)
    words = ["train", IN_PROCESS, "data=file", "data.path=rows.csv", "data.label=kind", "folds=1", "effort=0.02"]
    assert main([*words, "out=first"]) == main([*words, "init_from=first", "classify=true"]) == 0
    assert main([*words, "init_from=first", "data.split_seed=1"]) == 1
    assert "has trained on rows that this run would hold out" in capsys.readouterr().err
