"""Quick measurements of the training rows, from which scaling and the tuned recipes follow."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from layerwise.config.protocol import Scaling
from layerwise.nn.bounds import bounds
from layerwise.nn.moments import Moments
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.tuning.metric import learn_scaler

QUERIES, MOST_NEIGHBOURS, MOST_PCA_ROWS = 128, 20_000, 2000


@dataclass(frozen=True)
class Profile:
    rows: Rows
    classes: Tensor | None
    moments: Moments
    scaler: Scaler

    @classmethod
    def of(cls, rows: Rows, classes: Tensor | None, scaling: Scaling | Scaler, effort: float = 1) -> "Profile":
        if scaling == "learned" and classes is not None:
            low, high = bounds(rows)
            rows = rows.within(low, high)
            moments = Moments.of(rows, classes)
            scaler = learn_scaler(rows, classes, moments, effort)
            scaler.low, scaler.high = low, high
            return cls(rows, classes, moments, scaler)
        moments = Moments.of(rows, classes)
        if isinstance(scaling, Scaler):
            return cls(rows, classes, moments, scaling)
        if scaling == "minimal" and moments.in_unit_interval:
            return cls(rows, classes, moments, Scaler.of(torch.zeros_like(moments.low)))
        if scaling == "shared":
            return cls(rows, classes, moments, Scaler.shared(moments))
        return cls(rows, classes, moments, Scaler.of(moments.mean, moments.variance.sqrt()))

    @cached_property
    def margin(self) -> float:
        """The typical distance, after scaling, from a row to the nearest of another class."""
        assert self.classes is not None
        return self._nearest(self.classes).median().item()

    def recombination(self, bottleneck: int) -> tuple[bool, bool]:
        """Whether rows are too few to cover the data, and whether a row spliced from two looks like a real one.

        Both are judged against PCA of the code's width: few, if it beats the nearest other row as a reconstruction.
        """
        if len(self.rows) < 8:
            return False, False
        sample = self.scaler(self.rows[self.rows.sample(self._most_pca_rows)])
        sample = sample[torch.randperm(len(sample), generator=torch.Generator().manual_seed(0))]
        held, known = sample.tensor_split([len(sample) // 4])
        pca = PCA.fit(Rows(known, known.device), Scaler.of(known.mean(0)), bottleneck)
        half = self.rows.width // 2
        error = pca.row_errors(held).mean()
        spliced = pca.row_errors(torch.cat([held[:, :half], held.roll(1, 0)[:, half:]], 1)).mean()
        nearest = self._nearest(torch.arange(len(self.rows), device=self.rows.device)).square().mean()
        return bool(nearest > error), bool(spliced < 1.5 * error)

    @property
    def _most_pca_rows(self) -> int:
        return min(MOST_PCA_ROWS, 8 * self.rows.block_size)

    def _nearest(self, kinds: Tensor) -> Tensor:
        """The distance from some rows to the nearest row of another kind."""
        places = self.rows.sample(QUERIES)
        queries = self.scaler(self.rows[places])
        nearest = torch.full((len(places),), torch.inf, device=queries.device)
        for others in self.rows.sample(MOST_NEIGHBOURS).split(self.rows.block_size):
            distances = torch.cdist(queries, self.scaler(self.rows[others]))
            nearest = nearest.minimum(distances.masked_fill_(kinds[places, None] == kinds[others], torch.inf).amin(1))
        return nearest.nan_to_num(posinf=0)
