"""Fitting a `Layout`. It starts from PCA, and moves classes only as far as rows that the classifier never saw warrant.

The loss keeps the data's shape (distances, the classes' arrangement, neighbours inside a class), forbids tears where
classes touch, and asks that a row's neighbours in the picture share its class probabilities. The weight of that last
wish rises, class by class, only while the picture confuses it more than the classifier does.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.layout import Layout, charted
from layerwise.nn.moments import Moments
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.picture.atlas import Atlas
from layerwise.picture.borders import Borders
from layerwise.picture.evidence import Evidence, class_means
from layerwise.picture.losses import Truth, mixing, squared_distances

MOST_ROWS, MOST_VALUES, BATCH, ROWS_PER_COMPONENT = 4000, 2**23, 256, 12
COMPONENTS, UNRELATED = 40, 5  # the second is a ratio of two features' deviations
STEPS, RATE, MOST_EFFORT = 100, 0.04, 2
DISTANCES, ARRANGEMENT, TEARS, DRIFT, DEPARTURES = 0.7, 0.6, 1.5, 3.0, 0.3  # weights in the loss
FIRST_BLUR, LAST_BLUR = 0.03, 0.004  # a wide vote sorts the classes out; a narrow one gains little from gaps
FIRST_URGENCY, MOST_URGENCY = 1.5, 3.0  # logarithms of the weight on mixing


def fit_layout(
    rows: Rows,
    classes: Tensor,
    classify: Callable[[Tensor], Tensor],
    held: Tensor,
    held_logits: Tensor,
    width: int,
    generator: torch.Generator,
    detail: float,
    effort: float,
) -> Layout:
    """`classify` gives rows' calibrated logits; `held_logits` are those of the rows `held` from fits without them.

    `detail` weighs the structure inside classes. The work is small, and is done on the CPU, as is `generator`'s.
    """
    classes, held, held_logits = classes.cpu(), held.cpu(), held_logits.cpu()
    layout = Layout(pulls=torch.zeros(held_logits.shape[1], width))
    chosen = _sample(classes, held, generator)
    with torch.no_grad():
        sample = chosen[: max(200, MOST_VALUES // rows.width)]
        _project(layout, Rows(rows[sample].cpu()), classes[sample].unique(return_inverse=True)[1])
        blocks = (rows[block] for block in chosen.split(rows.block_size))
        parts = [(layout.scores(block.cpu()), classify(block).cpu()) for block in blocks]
    scores, logits = map(torch.cat, zip(*parts, strict=True))
    place, found = (chosen[:, None] == held).nonzero().T
    unseen = logits.index_put((place,), held_logits[found])
    top = unseen.topk(min(2, unseen.shape[1])).values
    layout.softness = (1.5 / (top[:, 0] - top[:, -1]).median()).clamp(max=1)
    borders = Borders.of(held_logits, classes[held])
    atlas = _train(
        Evidence.of(layout, scores, classes[chosen], logits, unseen, borders), width, generator, detail, effort
    )
    layout.charts, layout.pulls = (torch.tensordot(borders.pooling, part, 1) for part in atlas)
    return layout.to(rows.device)


def _sample(classes: Tensor, held: Tensor, generator: torch.Generator) -> Tensor:
    """In random order: a few rows of every class, then held-out rows, then any."""
    shuffled = torch.randperm(len(classes), generator=generator)
    ordered, order = classes[shuffled].sort(stable=True)
    rank = torch.empty_like(order).scatter_(0, order, torch.arange(len(order)) - torch.searchsorted(ordered, ordered))
    lateness = torch.where(rank < 20, rank, 21 - torch.isin(shuffled, held).long())
    return shuffled[lateness.argsort(stable=True)[:MOST_ROWS].sort().values]


def _units(moments: Moments) -> Tensor:
    """The data's own, unless they are unrelated: the spreads within classes differ widely, and a few outweigh all."""
    within = (moments.variance - moments.between_class_variance).clamp(min=0)
    varying = within[within > 1e-12 * moments.variance]
    if len(varying) > 1:
        small, large = varying.quantile(0.2, interpolation="lower"), varying.quantile(0.8, interpolation="higher")
        if large > UNRELATED**2 * small and varying.sum() ** 2 < min(10, 1 + len(varying) / 4) * varying.square().sum():
            # A category's columns of 0 and 1 keep their size, or each would cut the picture into bands.
            flags = torch.isclose(moments.variance, (moments.mean - moments.low) * (moments.high - moments.mean))
            units = torch.where(flags, (moments.high - moments.low).double(), (within + 0.01 * moments.variance).sqrt())
            return units.clamp(min=1e-30)
    return torch.ones_like(within)


def _project(layout: Layout, rows: Rows, classes: Tensor) -> None:
    moments, width = Moments.of(rows, classes), layout.pulls.shape[1]
    units = _units(moments)
    scaler = Scaler.of(moments.mean, units * (moments.variance / units.square()).sum().sqrt())
    pca = PCA.fit(rows, scaler, max(COMPONENTS, width))
    squares = rows.map(pca.encode).square().sum(0)
    # In wide data a row pulls the components towards itself. This share of its score would remain without it.
    kept = (1 - 1 / squares).clamp(min=0.01)
    kept[max(width + 3, len(rows) // ROWS_PER_COMPONENT) :] = 0  # more would let the charts learn the rows by heart
    size = ((kept**2 * squares)[:width].sum() / len(rows)).sqrt().clamp(min=1e-6)
    layout.center, layout.projection = scaler.center, pca.components * (kept / size) / scaler.spread[:, None]


@torch.enable_grad()
def _train(evidence: Evidence, width: int, generator: torch.Generator, detail: float, effort: float) -> list[Tensor]:
    """Charts and pulls, for centred codes whose variances sum to about 1."""
    rows, classes = evidence.members.shape
    atlas = Atlas(functional.normalize(evidence.members.T, p=1) @ evidence.scores, width, generator)
    room = (4 / max(classes, 4)) ** (2 / width)  # the share of the picture's variance that a class can have
    steps, urgency = math.ceil(min(effort, MOST_EFFORT) * max(STEPS, rows // 14)), torch.full((classes,), FIRST_URGENCY)
    optimizer = torch.optim.Adam(atlas.parameters(), betas=(0.8, 0.95), fused=True)
    for step in range(steps):
        if step == 0 or rows > BATCH:
            batch = evidence.take(torch.randperm(rows, generator=generator)[:BATCH])
            truth = Truth(batch.scores, batch.members, atlas.centroids)
            choices = torch.stack([batch.choice, TEARS * batch.seam, DRIFT * batch.choice_drift])
            leanings = torch.stack([batch.leaning, torch.zeros_like(batch.seam), DRIFT * batch.leaning_drift])
        charts, pulls = atlas()
        codes, tears, drift = charted(batch.scores, choices, charts) + leanings @ pulls
        size = (codes.var(0, correction=0).sum() + 1e-8).sqrt()
        drawn = squared_distances(codes / size)
        blur = room * LAST_BLUR * (FIRST_BLUR / LAST_BLUR) ** max(0, 1 - 2 * step / steps)
        log_loss, extra_error = mixing(drawn, blur, batch.beliefs)
        departures = codes - batch.scores @ atlas.shared
        moves = tears, drift, DEPARTURES * (departures - departures.mean(0))
        loss = (
            ((batch.choice @ urgency).exp() * log_loss).mean()
            + torch.stack(moves).norm(dim=2).sum(0).mean() / size
            + DISTANCES * truth.distortion(drawn)
            + ARRANGEMENT * truth.disarray(codes)
            + detail * truth.estrangement(drawn)
        )
        optimizer.param_groups[0]["lr"] = RATE * min(1, (step + 1) / 5, 2 * (1 - step / steps))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        excess = class_means(extra_error - batch.tolerance, batch.choice)
        urgency = (urgency + (10 * excess).clamp(-0.1, 0.1)).clamp(0, MOST_URGENCY)
    charts[:, -1] -= codes.mean(0)
    return [(part / size).detach() for part in (charts, pulls)]
