"""Labelling a query's cells from an atlas, both as raw counts: accuracy beside CellTypist and logistic regression."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import anndata
import celltypist
import numpy as np
import scanpy
import torch
from sklearn.base import clone

from experiments.benchmark.classification import LOGISTIC
from experiments.benchmark.timing import header, row
from layerwise import cli


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    if folder is None:
        yield "This section needs `--data`."
        return
    yield "Ours is `layerwise train` and `apply` on the raw files. The peers get counts normalised by scanpy.\n"
    yield header("Atlas and query", "Query cells", "Ours", "CellTypist", "Logistic regression")
    for name, file, label, column, queries in [
        ("kang: control, and stimulated", "kang_ctrl_stim", "cell_type", "condition", ["stim"]),
        ("pancreas: each technology from the others", "human_pancreas_small", "cell_type", "technology", None),
        ("cellbench: each technology from the others", "cellbench", "cell_line", "technology", None),
    ]:
        cells, right = anndata.read_h5ad(next(folder.rglob(f"{file}.h5ad"))), []
        for value in queries or cells.obs[column].unique():
            atlas = cells[cells.obs[column] != value].copy()
            query = cells[(cells.obs[column] == value) & cells.obs[label].isin(atlas.obs[label])].copy()
            answers = [_ours(atlas, query, label, device), *_peers(atlas, query, label)]
            right.append(query.obs[[label]].to_numpy(str) == np.array(answers, str).T)
        yield row(name, sum(map(len, right)), *(f"{share:.1%}" for share in np.concatenate(right).mean(0)))


def _ours(atlas: anndata.AnnData, query: anndata.AnnData, label: str, device: torch.device) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        atlas.write_h5ad(f"{scratch}/atlas.h5ad")
        query.write_h5ad(f"{scratch}/query.h5ad")
        files = [f"data.path={scratch}/atlas.h5ad", f"data.test_path={scratch}/query.h5ad", f"out={scratch}/runs"]
        settings = ["data=file", f"data.label={label}", "target=centroid", "classify=true", f"device={device}"]
        assert cli.main(["train", "hydra/launcher=basic", *settings, *files]) == 0
        assert cli.main(["apply", f"{scratch}/runs", f"{scratch}/query.h5ad", "-o", f"{scratch}/out.h5ad"]) == 0
        return anndata.read_h5ad(f"{scratch}/out.h5ad").obs["layerwise_label"].to_numpy()


def _peers(atlas: anndata.AnnData, query: anndata.AnnData, label: str) -> list[np.ndarray]:
    atlas, query = atlas.copy(), query.copy()
    for cells in atlas, query:
        scanpy.pp.normalize_total(cells, target_sum=1e4)
        scanpy.pp.log1p(cells)
    typed = celltypist.annotate(query, celltypist.train(atlas, label)).predicted_labels["predicted_labels"]
    return [typed.to_numpy(), clone(LOGISTIC).fit(atlas.to_df(), atlas.obs[label]).predict(query.to_df())]
