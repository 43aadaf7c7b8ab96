"""Fitting a `Layout`. It starts from PCA, and moves classes only as far as rows that the classifier never saw warrant.

The loss keeps the data's shape (distances, the classes' arrangement, neighbours inside a class), forbids tears where
classes touch, and asks that a row's neighbours in the picture share its class probabilities. The weight of that last
wish rises, class by class, only while the picture confuses it more than the classifier does.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from layerwise.nn.layout import Layout, charted, softmax
from layerwise.nn.moments import Moments
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.picture.borders import Borders
from layerwise.picture.losses import disarray, distortion, estrangement, mixing, squared_distances

MOST_ROWS, MOST_VALUES, BATCH = 4000, 2**23, 256
FEWEST_STEPS, RATE = 100, 0.04
DISTANCES, ARRANGEMENT, TEARS, PLAINNESS = 0.7, 0.3, 2.0, 0.3  # weights in the loss
FIRST_BLUR, LAST_BLUR = 0.03, 0.004  # a wide vote sorts the classes out; a narrow one gains nothing from gaps
TOLERANCE = 0.07  # of extra error for each row on a seam, where no picture without a gap can be exact
LEAST_URGENCY, FIRST_URGENCY, MOST_URGENCY = 0.0, 1.5, 3.0  # logarithms of the weight on mixing
LEANING = 1.5  # the usual margin of the logits that weigh the pulls


def fit_layout(
    rows: Rows,
    classes: Tensor,
    classify: Callable[[Tensor], Tensor],
    held: Tensor,
    held_logits: Tensor,
    width: int,
    generator: torch.Generator,
    detail: float = 1.0,
) -> Layout:
    """`classify` gives rows' calibrated logits; `held_logits` are those of the rows `held` from fits without them.

    `detail` weighs the structure inside classes. The work is small, and is done on the CPU, as is `generator`'s.
    """
    classes, held, held_logits = classes.cpu(), held.cpu(), held_logits.cpu()
    layout = Layout(
        projection=torch.zeros(rows.width, min(rows.width, max(40, width))),
        pulls=torch.zeros(held_logits.shape[1], width),
    )
    chosen = _sample(classes, held, generator)
    with torch.no_grad():
        _project(layout, Rows(rows[chosen[: max(200, MOST_VALUES // rows.width)]].cpu()))
        blocks = (rows[block] for block in chosen.split(rows.block_size))
        parts = [(layout.scores(block.cpu()), classify(block).cpu()) for block in blocks]
    scores, logits = map(torch.cat, zip(*parts, strict=True))
    place, found = (chosen[:, None] == held).nonzero().T
    logits[place] = held_logits[found]
    _arrange(layout, scores, logits, classes[chosen], Borders.of(held_logits, classes[held]), generator, detail)
    return layout.to(rows.device)


def _sample(classes: Tensor, held: Tensor, generator: torch.Generator) -> Tensor:
    """In random order: a few rows of every class, then held-out rows, then any."""
    shuffled = torch.randperm(len(classes), generator=generator)
    ordered, order = classes[shuffled].sort(stable=True)
    rank = torch.empty_like(order).scatter_(0, order, torch.arange(len(order)) - torch.searchsorted(ordered, ordered))
    lateness = torch.where(rank < 20, rank, 21 - torch.isin(shuffled, held).long())
    return shuffled[lateness.argsort(stable=True)[:MOST_ROWS].sort().values]


def _project(layout: Layout, rows: Rows) -> None:
    moments = Moments.of(rows)
    scaler = Scaler.of(moments.mean, moments.variance.sum().sqrt().expand(rows.width))
    pca = PCA.fit(rows, scaler, layout.projection.shape[1])
    squares = rows.map(pca.encode).square().sum(0)
    # In wide data a row pulls the components towards itself. This share of its score would remain without it.
    kept = (1 - 1 / squares).clamp(min=0.01)
    size = ((kept**2 * squares)[: layout.pulls.shape[1]].sum() / len(rows)).sqrt().clamp(min=1e-6)
    layout.center, layout.projection = scaler.center, pca.components * (kept / size) / scaler.spread[:, None]


class _Atlas(nn.Module):
    """The charts as one shared projection and each class's departures from it, at first only a smaller size."""

    def __init__(self, centroids: Tensor, width: int, generator: torch.Generator) -> None:
        super().__init__()
        classes, components = centroids.shape
        self.centroids = centroids
        self.shared = nn.Parameter(torch.eye(components, width))
        self.tilts = nn.Parameter(torch.zeros(classes, components, width))
        self.shifts = nn.Parameter(0.01 * torch.randn(classes, width, generator=generator))
        self.pulls = nn.Parameter(torch.zeros(classes, width))
        self.log_size = nn.Parameter(torch.tensor(-0.35))

    def forward(self) -> tuple[Tensor, Tensor]:
        """Charts and pulls. The factors set how fast each part learns."""
        maps = (self.shared + 0.3 * self.tilts) * (2 * self.log_size).exp()
        origins = self.shifts + (self.centroids[:, :, None] * (self.shared - maps)).sum(1)
        return torch.cat([maps, origins[:, None]], 1), 3 * self.pulls


@torch.enable_grad()
def _arrange(
    layout: Layout,
    scores: Tensor,
    logits: Tensor,
    classes: Tensor,
    borders: Borders,
    generator: torch.Generator,
    detail: float,
) -> None:
    count, width = layout.pulls.shape
    members = functional.one_hot(classes, count).float()
    atlas = _Atlas(functional.normalize(members.T, p=1) @ scores, width, generator)
    top = logits.topk(min(2, count)).values
    layout.softness = (LEANING / (top[:, 0] - top[:, -1]).median()).clamp(max=1)
    seams, sides = borders.seams(logits)
    beliefs, choices, leanings, sides = (
        weights @ borders.pooling for weights in (softmax(2 * logits), *layout.gates(logits), sides)
    )
    room = (4 / max(count, 4)) ** (2 / width)  # the share of the picture's variance that a class can have
    steps, urgency = max(FEWEST_STEPS, len(scores) // 14), torch.full((count,), FIRST_URGENCY)
    optimizer = torch.optim.Adam(atlas.parameters(), betas=(0.8, 0.95), fused=True)
    for step in range(steps):
        batch = torch.randperm(len(scores), generator=generator)[:BATCH]
        (charts, pulls), points, choice, seam = atlas(), scores[batch], choices[batch], seams[batch]
        codes = charted(points, choice, charts) + leanings[batch] @ pulls
        size = (codes.var(0, correction=0).sum() + 1e-8).sqrt()
        drawn, true = squared_distances(codes / size), squared_distances(points)
        blur = room * LAST_BLUR * (FIRST_BLUR / LAST_BLUR) ** max(0, 1 - 2 * step / steps)
        log_loss, extra_error = mixing(drawn + blur, beliefs[batch])
        tears = charted(points, sides[batch], charts).norm(dim=1) + (sides[batch] @ pulls).norm(dim=1) / 2
        departures = codes - points @ atlas.shared
        loss = (
            ((choice @ urgency).exp() * log_loss).mean()
            + (TEARS * seam * tears + PLAINNESS * (departures - departures.mean(0)).norm(dim=1)).mean() / size
            + DISTANCES * distortion(drawn, true)
            + ARRANGEMENT * disarray(codes, atlas.centroids, members[batch])
            + detail * estrangement(drawn, true, classes[batch])
        )
        optimizer.param_groups[0]["lr"] = RATE * min(1, (step + 1) / 5, 2 * (1 - step / steps))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        excess = (extra_error - TOLERANCE * seam) @ choice / (choice.sum(0) + 1)
        urgency = (urgency + (10 * excess).clamp(-0.1, 0.1)).clamp(LEAST_URGENCY, MOST_URGENCY)
    layout.charts, layout.pulls = (torch.tensordot(borders.pooling, part / size, 1).detach() for part in atlas())
