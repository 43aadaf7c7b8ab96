import gzip
from types import SimpleNamespace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from layerwise.common.errors import InputError
from layerwise.data.file import File

IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
COUNTS = np.array([[0, 1, 0], [3, 0, 7]])


def write_idx(path, array):
    content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype("u1").tobytes()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def test_npy_with_labels_from_a_sheet(tmp_path):
    np.save(tmp_path / "images.npy", IMAGES)
    (tmp_path / "labels.csv").write_text("kind\na\nb\na\nb\n")
    dataset = File(path=tmp_path / "images.npy", samples=tmp_path / "labels.csv", label="kind").load()
    np.testing.assert_array_equal(dataset.train.values, IMAGES.reshape(4, 6))
    assert (dataset.train.features[-1], dataset.train.image_shape) == ("x5", (2, 3))
    assert dataset.train.labels.tolist() == ["a", "b", "a", "b"]
    assert "in order" in dataset.notes[0]


def test_a_column_of_an_array_as_the_label(tmp_path):
    np.save(tmp_path / "rows.npy", [[1.0, 0.5, 2], [2, 1.5, 3]])
    np.save(tmp_path / "new.npy", [[7, 8]])
    source = File(path=tmp_path / "rows.npy", label="x0")
    table = source.load().train
    assert (table.features, table.labels.tolist()) == (["x1", "x2"], ["1", "2"])
    assert source.load_new(tmp_path / "new.npy", table.features).values.tolist() == [[7, 8]]
    assert source.load_new(tmp_path / "rows.npy", table.features).values.tolist() == [[0.5, 2], [1.5, 3]]


def test_npz(tmp_path):
    np.savez(path := tmp_path / "rows.npz", X=COUNTS, y=["None", "01"], subject=[4, 5])
    table = File(path=path, label="y", group="subject").load().train
    assert table.values.tolist() == COUNTS.tolist()
    assert (table.labels.tolist(), table.groups.tolist()) == (["None", "01"], ["4", "5"])
    np.savez(path, X=COUNTS, Z=2 * COUNTS)
    with pytest.raises(InputError, match=r"data\.layer"):
        File(path=path).load()
    assert File(path=path, layer="Z").load().train.values.max() == 14
    sparse.save_npz(path, sparse.coo_matrix(COUNTS))
    assert File(path=path).load().train.values.toarray().tolist() == COUNTS.tolist()


@pytest.mark.parametrize(
    "array, message",
    [
        (np.array([[1, 2], [1e300, 4]]), "row 2, column 'x0': 1e.300 is beyond"),
        (np.zeros(3), "rows × features"),
        (np.zeros((2, 2), complex), "real numbers"),
        (np.array([[{}, {}]]), "Python objects"),
    ],
)
def test_bad_arrays(tmp_path, array, message):
    np.save(tmp_path / "rows.npy", array)
    with pytest.raises(InputError, match=message):
        File(path=tmp_path / "rows.npy").load()


def test_a_folder_of_idx_files(tmp_path):
    write_idx(tmp_path / "train-images-idx3-ubyte.gz", IMAGES)
    write_idx(tmp_path / "train-labels-idx1-ubyte.gz", np.array([3, 1, 4, 1]))
    write_idx(tmp_path / "t10k-images-idx3-ubyte", IMAGES[:1])
    write_idx(tmp_path / "t10k-labels-idx1-ubyte", np.array([5]))
    source = File(path=tmp_path)
    dataset = source.load()
    np.testing.assert_allclose(dataset.train.values, IMAGES.reshape(4, 6) / 255)
    assert (dataset.train.labels.tolist(), dataset.test.labels.tolist()) == (["3", "1", "4", "1"], ["5"])
    assert (dataset.test.image_shape, len(source.files())) == ((2, 3), 4)
    np.testing.assert_array_equal(source.load_new(tmp_path, dataset.train.features).values, dataset.test.values)


@pytest.mark.parametrize("store", [sparse.csr_matrix, sparse.csc_matrix, np.array])
def test_h5ad(tmp_path, store):
    data = anndata.AnnData(
        store(COUNTS),
        obs=pd.DataFrame(
            {"kind": pd.Categorical(["None", "NA"]), "donor": ["d", None]}, index=["01", "02"], dtype="category"
        ),
        var=pd.DataFrame(index=["A", "B", "C"]),
        layers={"gaps": store(np.where(COUNTS == 7, np.nan, COUNTS))},
    )
    data.raw = data.copy()
    data[:, 1:].copy().write_h5ad(path := tmp_path / "cells.h5ad")

    table = File(path=path, label="kind", layer="raw", log=True).load().train
    assert isinstance(table.values, np.ndarray if store is np.array else sparse.csr_array)
    assert table.values.dtype == np.float32
    np.testing.assert_allclose(sparse.csr_array(table.values).toarray(), COUNTS)
    assert (table.ids.tolist(), table.labels.tolist()) == (["01", "02"], ["None", "NA"])
    assert sparse.csr_array(File(path=path).load_new(path, ["C", "B"]).values).toarray().tolist() == [[0, 1], [7, 0]]

    assert File(path=path, layer="gaps").load().notes == ["1 value (25.00%) is missing, in 'C'."]
    assert File(path=path, layer="gaps", missing="drop_columns").load().train.features == ["B"]
    assert File(path=path, layer="gaps", missing="drop_rows").load().train.ids.tolist() == ["01"]
    with pytest.raises(InputError, match="sample '02', column 'donor': nothing is given"):
        File(path=path, group="donor").load()
    with pytest.raises(InputError, match="no layer 'counts'"):
        File(path=path, layer="counts").load()


def test_float32_arrays_stay_on_disk(tmp_path, monkeypatch):
    np.save(path := tmp_path / "images.npy", np.random.default_rng(0).random((9, 2, 4, 3), np.float32))
    (tmp_path / "sheet.csv").write_text("kind\n" + "a\nb\nc\n" * 3)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=100, total=100))
    table = File(path=path).load().train
    assert isinstance(table.values, np.memmap)
    assert (table.values.shape, table.image_shape) == ((9, 24), (2, 4, 3))
    some = File(path=path, samples=tmp_path / "sheet.csv", where={"kind": "b"}).load().train
    np.testing.assert_array_equal(some.values[:], table.values[1::3])


@pytest.mark.parametrize("scale, are_counts", [(1, True), (20.5, True), (0.5, False), (-1, False)])
def test_counts_are_told_from_their_values(tmp_path, scale, are_counts):
    anndata.AnnData(sparse.csr_matrix(COUNTS * scale)).write_h5ad(path := tmp_path / "cells.h5ad")
    table = File(path=path, columns="1").load().train
    assert table.counts is are_counts
    assert table.depths.tolist() == [scale, 10 * scale] if are_counts else table.depths is None


def write_10x_folder(path):
    path.mkdir()
    with gzip.open(path / "GSM1_matrix.mtx.gz", "wb") as matrix:
        mmwrite(matrix, sparse.coo_array(np.vstack([COUNTS.T, [9, 9]])))
    (path / "GSM1_barcodes.tsv").write_text("01\n02\n")
    genes = "".join(f"E{name}\t{name}\tGene Expression\n" for name in "ABC")
    (path / "GSM1_features.tsv").write_text(genes + "CD3\tCD3\tAntibody Capture\n")


def write_10x_h5(path):
    matrix = sparse.csc_array(COUNTS.T)
    parts = {part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    parts |= {"barcodes": [b"01", b"02"], "features/name": [b"A", b"B", b"C"], "features/id": [b"EA", b"EB", b"EC"]}
    with h5py.File(path, "w") as file:
        file.update({f"matrix/{name}": part for name, part in parts.items()})


def write_loom(path):
    with h5py.File(path, "w") as file:
        file["matrix"], file["col_attrs/CellID"] = COUNTS.T, ["01", "02"]
        file["row_attrs/Accession"], file["row_attrs/Gene"] = ["EA", "EB", "EC"], ["A", "B", "C"]


@pytest.mark.parametrize("name, write", [("10x", write_10x_folder), ("a.h5", write_10x_h5), ("a.loom", write_loom)])
def test_single_cell_formats(tmp_path, name, write):
    write(path := tmp_path / name)
    source = File(path=path)
    table = source.load().train
    assert (table.features, table.ids.tolist(), table.counts) == (["A", "B", "C"], ["01", "02"], True)
    assert table.values.toarray().tolist() == COUNTS.tolist()
    assert len(source.files()) == (3 if path.is_dir() else 1)
    new = source.load_new(path, ["EC", "EZ"])
    np.testing.assert_array_equal(new.values.toarray(), [[0, np.nan], [7, np.nan]])
    assert new.depths.tolist() == [1, 10]


def test_matrix_market_without_names(tmp_path):
    mmwrite(path := tmp_path / "rows.mtx", sparse.coo_array(COUNTS))
    assert File(path=path).load().train.values.toarray().tolist() == COUNTS.tolist()
    assert File(path=path, transpose=True).load().train.values.shape == (3, 2)
