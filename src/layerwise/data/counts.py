"""Counts of some genes only, which still need each cell's depth over all its genes."""

from dataclasses import replace

import numpy as np

from layerwise.data.table import Table

OTHER_GENES = "(other genes)"


def with_other_genes(table: Table) -> Table:
    """The counts of the genes that were left out become one last feature, so that a row sums to its cell's depth."""
    if table.depths is None:
        return table
    from scipy import sparse

    features = [name for name in table.features if name != OTHER_GENES]
    values = sparse.csr_array(table.values)[:, : len(features)]
    totals = sparse.csr_array((np.nan_to_num(values.data), values.indices, values.indptr), values.shape).sum(1, float)
    others = np.clip(table.depths - totals, 0, None)
    if OTHER_GENES not in table.features and np.allclose(totals, table.depths, rtol=1e-3):
        return table
    joined = sparse.hstack([values, sparse.csr_array(others[:, None])], "csr", values.dtype)
    return replace(table, values=joined, features=[*features, OTHER_GENES])
