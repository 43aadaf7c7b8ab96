"""How unlike the known rows a row is, as the share of held-out known rows that are less strange."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from layerwise.nn.bounds import bounds
from layerwise.nn.fitted import Fitted
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler

UNKNOWN = 0.99
COMPONENTS, NEIGHBOURS = 30, 5
MOST_ROWS, FEWEST_ROWS, MOST_VALUES = 1000, 200, 2**22  # of the sample that is mapped
MOST_HELD = 2000  # of each split
FEWEST_OF_A_CLASS = 5  # held-out rows, from which to tell what is usual for it
OTHER_SCALE = 2  # times smaller or larger than nearly all known rows
LEAST_SPREADS = 0.01, 0.01, 0.01, 0.01, 0.5  # of each sign; the last is a logit, which no two fits give alike
WEIGHTS = 0.3, 1.0, 1.3, 0.8, 0.6  # a mere change of batch moves the size; the distance tells most
LOGITS_VARY = 0.15  # from one fit to the next, as a share of their size
TINY, HUGE = 1e-6, 1e6  # in scaled units


class Landmarks(Fitted):
    """Where the known rows lie among their leading principal components. Each landmark is a mean of several rows."""

    components: Tensor
    points: Tensor

    def __init__(self, scaler: Scaler, **tensors: Tensor) -> None:
        super().__init__(**tensors)
        self.scaler = scaler

    def forward(self, rows: Tensor) -> Tensor:
        """Each row's size, ratio of missed to caught, and distance to a landmark, as logs; then its angle to one."""
        scaled = self.scaler(rows).clamp(-HUGE, HUGE)
        places = scaled @ self.components
        remainders = (scaled - places @ self.components.T).square().sum(1)
        caught = places.square().sum(1)
        gaps = (self.points.square().sum(1) - 2 * places @ self.points.T).amin(1) + caught
        # An extra coordinate of this size steadies the angle and the ratio of a row near the centre.
        steady = self.points.square().mean() + TINY
        products = (places @ self.points.T + steady) * (self.points.square().sum(1) + steady).rsqrt()
        cosines = products.amax(1) * (caught + steady).rsqrt()
        logs = torch.stack([remainders / (caught + steady), gaps], 1).clamp(min=TINY).log() / 2
        return torch.cat([log_sizes(rows)[:, None], logs, (1 - cosines).clamp(min=TINY).sqrt()[:, None]], 1)

    @classmethod
    def fit(cls, rows: Rows, known: np.ndarray) -> "Landmarks":
        sample = rows[_sample(known, min(MOST_ROWS, max(FEWEST_ROWS, MOST_VALUES // rows.width)))].double()
        # The deviation alone would magnify features that are nearly always zero, and the range those with no tail.
        units = (sample.std(0, correction=0) * (sample.amax(0) - sample.amin(0))).sqrt()
        scaler = Scaler.of(sample.mean(0), units.where(units > 0, units.mean()))
        width = max(1, min(COMPONENTS, rows.width // 2, len(sample) // 4))
        pca = PCA.fit(Rows(sample.float(), rows.device), scaler, width)
        places = pca.encode(sample.float())
        nearest = torch.cdist(places, places).topk(min(NEIGHBOURS, len(places)), largest=False).indices
        return cls(scaler, components=pca.components.contiguous(), points=places[nearest].mean(1))


class Novelty(Fitted):
    """Several signs of strangeness, each measured against its spread among held-out rows, and joined in one score."""

    usual: Tensor  # each sign's mean
    spread: Tensor
    scores: Tensor  # of the held-out rows, in order
    allowances: Tensor  # classes × signs: by how much a rare class's own rows depart from the usual
    sizes: Tensor  # the log sizes between which nearly all of them lie

    def __init__(self) -> None:
        super().__init__()
        self.landmarks = Landmarks(Scaler())

    def forward(self, rows: Tensor, logits: Tensor | None = None) -> Tensor:
        """Give a classifier's `logits` if, and only if, `fit` had them."""
        scores, count = self._score(self._signs(self.landmarks(rows), logits)), len(self.scores)
        stranger = (scores[:, None] <= self.scores).sum(1)
        # Past the last held-out row the share goes on rising, so rows stay in order and a few dozen can reach 0.99.
        excess = (scores - self.scores[-1]).clamp(min=0)
        return 1 - (stranger + 1) / (count + 1) / (1 + excess).square()

    def scale_of(self, rows: Rows, novelty: Tensor) -> float | None:
        """How many times larger than known rows these are, if most are unknown and far too large or too small."""
        sizes, (low, high), slack = rows.map(log_sizes), self.sizes.tolist(), math.log(OTHER_SCALE)
        astray = (novelty > UNKNOWN) & ((sizes < low - slack) | (sizes > high + slack))
        return math.exp(sizes.median().item() - self.usual[0].item()) if astray.float().mean() > 0.5 else None

    def features_in_other_units(self, rows: Rows) -> list[int]:
        """Those that lay well away from zero among known rows, and are typically over twice or under half that here."""
        known = self.landmarks.scaler
        ratios = rows[rows.sample(MOST_ROWS)].median(0).values / known.center
        astray = (ratios > OTHER_SCALE) | (ratios < 1 / OTHER_SCALE)
        return (astray & (known.center.abs() > 1.5 * known.spread)).nonzero()[:, 0].tolist()

    @classmethod
    @torch.no_grad()
    def fit(
        cls, rows: Rows, splits: Sequence[tuple[np.ndarray, np.ndarray]], logits: Tensor | None = None
    ) -> "Novelty":
        """`splits` are the places of known and held rows, and `logits` those of all the held rows, in that order."""
        if not splits:  # there are too few rows to hold any out
            splits = [(np.arange(len(rows)),) * 2]
            logits = None if logits is None else logits.new_zeros(len(rows), logits.shape[1])
        rows, parts, places, start = rows.within(*bounds(rows)), [], [], 0
        for known, held in splits:  # the last are kept: against those of all rows, new rows would lie otherwise
            landmarks = Landmarks.fit(rows, known)
            for some in _sample(np.arange(len(held)), MOST_HELD).split(rows.block_size):
                parts.append(landmarks(rows[torch.from_numpy(held)[some]]))
                places.append(start + some)
            start += len(held)
        novelty, mapped = cls(), torch.cat(parts)
        if logits is not None:
            logits = logits[torch.cat(places)]
            novelty.allowances = _allowances(_joined(mapped, logits), logits)
        signs = novelty._signs(mapped, logits)
        # A few odd rows among the known, such as blank ones, must not set the scale.
        tails = signs.new_tensor([0.02, 0.98])
        low, high = signs.quantile(tails, dim=0)
        spread, novelty.usual = torch.std_mean(signs.clamp(low, high), 0, correction=0)
        novelty.spread = spread.maximum(spread.new_tensor(LEAST_SPREADS))
        novelty.spread[-1].clamp_(min=-LOGITS_VARY * novelty.usual[-1])
        novelty.landmarks, novelty.sizes = landmarks, mapped[:, 0].quantile(tails)
        # Even where the held rows all score alike, a row within two deviations of them is not unknown.
        least = 2 * torch.linspace(0, 1, len(signs), device=signs.device) ** 8
        novelty.scores = novelty._score(signs).sort().values.maximum(least)
        return novelty

    def _signs(self, mapped: Tensor, logits: Tensor | None) -> Tensor:
        signs = _joined(mapped, logits)
        return signs if logits is None else signs - self.allowances[logits.argmax(1)]

    def _score(self, signs: Tensor) -> Tensor:
        standard = (signs - self.usual) / self.spread * signs.new_tensor(WEIGHTS)
        return (
            torch.cat([standard[:, :1], standard[:, 1:].clamp(min=0)], 1).square().sum(1).sqrt()
        )  # a size, either way


def log_sizes(rows: Tensor) -> Tensor:
    """Of each row's root mean square, in the data's own units."""
    return rows.double().square().mean(1).clamp(min=1e-70).log().float() / 2


def _joined(mapped: Tensor, logits: Tensor | None) -> Tensor:
    """The landmarks' signs, and how little any class stands out."""
    doubt = torch.zeros_like(mapped[:, 0]) if logits is None else logits.mean(1) - logits.amax(1)
    return torch.cat([mapped, doubt[:, None]], 1)


def _allowances(signs: Tensor, logits: Tensor) -> Tensor:
    """Without them, a class of under 1% of the rows that lies apart would itself be the strangest 1%."""
    allowances, usual = signs.new_zeros(logits.shape[1], signs.shape[1]), signs.median(0).values
    for number in logits.argmax(1).unique():
        if len(own := signs[logits.argmax(1) == number]) >= FEWEST_OF_A_CLASS:
            rarity = min(1, max(0, 2 - len(own) / len(signs) / (1 - UNKNOWN)))
            allowances[number] = rarity * (own.median(0).values - usual)
    return allowances


def _sample(places: np.ndarray, most: int) -> Tensor:
    return torch.from_numpy(np.random.default_rng(0).choice(places, min(most, len(places)), replace=False))
