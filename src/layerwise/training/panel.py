"""`select=K`: a small encoder learns the classes from noisy rows, while its inputs are cut away until K are left.

Ghosh and Kirby's sparse centroid-encoder thins its inputs by an L1 penalty, which cannot be asked for a number. Here
each cut is that of Hassibi and Stork's optimal brain surgeon: the inputs go that the others can best stand in for.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from layerwise.common.errors import InputError
from layerwise.common.results import StageRecord
from layerwise.config.protocol import AUGMENTATIONS, ResolvedRecipe
from layerwise.nn.augmentation import Augmentation
from layerwise.nn.devices import threads_for
from layerwise.nn.layers import Dense
from layerwise.nn.moments import Moments
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.stages.budget import Budget
from layerwise.stages.loop import Loop
from layerwise.stages.optimizers import build_optimizer
from layerwise.tuning.rules import adam

HIDDEN = 128, 64
FEWEST_SPARE, MOST_SPARE = 200, 1000  # candidates beyond the panel's size: about one a row
MOST_CONTESTED = 1000  # places; in a larger panel, the others go to the best markers
MOST_ROWS = 30_000
CUTS, FIRST_CUT, LAST_CUT = 80, 0.1, 0.9  # the last two as shares of the steps
SMOOTHING = 0.3
RIDGE = 4  # times the noise's variance, in the regression by which inputs stand in for others

Batch = tuple[Tensor, Tensor, Tensor]


def choose_panel(
    rows: Rows, classes: Tensor, size: int, *, weights: Tensor | None = None, seed: int = 0, effort: float = 1
) -> Tensor:
    """The places of `size` features, in ascending order. `rows` have no gaps, and `weights` are positive."""
    if not 1 <= size <= rows.width:
        raise InputError(f"select={size} should be from 1 to the number of features, which is {rows.width}.")
    moments, generator = Moments.of(rows, classes), torch.Generator(rows.device).manual_seed(seed)
    spare = min(MOST_SPARE, max(FEWEST_SPARE, len(rows)), int((moments.high > moments.low).sum()) - size)
    markers = _best_markers(moments)
    if spare <= 0:
        return markers[:size].sort().values
    settled, candidates = markers[: size + spare].tensor_split([max(0, size - MOST_CONTESTED)])
    # In units of its range, unlike its deviation, a feature that is nearly always zero stays small beside the noise.
    scaler = Scaler.of(moments.mean[candidates], (moments.high.double() - moments.low)[candidates])
    places = _sample(classes, generator)
    inputs = torch.cat([scaler(rows[part][:, candidates]) for part in places.split(rows.block_size)])
    weights = inputs.new_ones(len(places)) if weights is None else weights[places].to(inputs)
    pruning = _Pruning(inputs / inputs.square().mean().sqrt(), classes[places], weights / weights.mean(), effort)
    with threads_for(pruning.budget.batch_size * len(candidates) * HIDDEN[0]):
        kept = pruning.down_to(size - len(settled), generator)
    return torch.cat([settled, candidates[kept]]).sort().values


def _best_markers(moments: Moments) -> Tensor:
    """All features: first the one that sets each class furthest apart, then each class's second, and so on."""
    effects = ((moments.class_means - moments.mean).abs() / moments.variance.sqrt()).nan_to_num(nan=-1, posinf=-1)
    ranks = effects.argsort(dim=1, descending=True, stable=True).argsort(1).amin(0)
    strongest = effects.amax(0).argsort(descending=True, stable=True)
    return strongest[ranks[strongest].argsort(stable=True)]


def _sample(classes: Tensor, generator: torch.Generator) -> Tensor:
    """The places of up to `MOST_ROWS` rows. Only the large classes lose any."""
    order = torch.randperm(len(classes), generator=generator, device=classes.device)
    order = order[classes[order].argsort(stable=True)]
    within_class = torch.arange(len(order), device=order.device) - torch.searchsorted(classes[order], classes[order])
    return order[within_class.argsort(stable=True)[:MOST_ROWS]].sort().values


def _recipe(rows: int) -> ResolvedRecipe:
    steps, batch_size = max(200, 16 * rows**0.5), min(rows, 256, max(64, round(4 * rows**0.5)))
    unused = dict.fromkeys(ResolvedRecipe.model_fields) | dict.fromkeys(AUGMENTATIONS, 0.0) | {"precondition": 0}
    used = {
        "optimizer": {"_target_": "torch.optim.AdamW", **adam(5e-3, 1.5)},
        "epochs": steps * batch_size / rows,
        "batch_size": batch_size,
        "schedule": "linear",
        "noise": min(1, max(0.5, (1000 / rows) ** 0.3)),
    }
    return ResolvedRecipe.model_validate(unused | used)


class _Pruning(Loop):
    def __init__(self, inputs: Tensor, classes: Tensor, weights: Tensor, effort: float) -> None:
        first, second = Dense(inputs.shape[1], HIDDEN[0], "relu"), Dense(*HIDDEN, "relu")
        layers, recipe = [first, second, Dense(HIDDEN[1], int(classes.max()) + 1, "linear")], _recipe(len(inputs))
        record = StageRecord(name="panel", phase="pretrain")
        super().__init__(record, layers, recipe, Budget.of(recipe, len(inputs), effort))
        self.first, self.second, self.network = first, second, nn.Sequential(*layers).to(inputs.device)
        self.inputs, self.classes, self.weights = inputs, classes, weights

    def down_to(self, size: int, generator: torch.Generator) -> Tensor:
        """The places of the inputs that are left. Cuts are large at first, and of single inputs in the end."""
        self.begin(generator)
        kept, width = torch.arange(self.inputs.shape[1], device=generator.device), self.inputs.shape[1]
        for progress in torch.linspace(0, 1, CUTS + 1)[1:].tolist():
            while self.steps_done < (FIRST_CUT + (LAST_CUT - FIRST_CUT) * progress) * self.budget.steps:
                self._advance()
            if (count := round(size * (width / size) ** (1 - progress) ** 2)) < len(kept):
                kept = kept[self._cut(count)]
        return kept

    def begin(self, generator: torch.Generator) -> None:
        for layer in self.network.modules():
            if isinstance(layer, Dense):
                layer.initialise("fan_in_uniform", generator)
        self.first.shrink(0.1)  # so that its weights say what was learned, and not what was drawn
        self.augmentation = Augmentation(self.recipe, self.inputs.shape[1], generator)
        covariance = (self.inputs.T @ self.inputs).double() / len(self.inputs)
        covariance.diagonal().add_(RIDGE * self.recipe.noise**2)
        self.precision = covariance.inverse()
        super().begin(generator)

    def build_optimizer(self) -> torch.optim.Optimizer:
        return build_optimizer(self.recipe.optimizer, self.trained, fixed_objective=False)

    def draw(self, index: Tensor) -> Batch:
        return self.augmentation.corrupt(self.inputs[index]), self.classes[index], self.weights[index]

    def loss(self, batch: Batch) -> Tensor:
        inputs, classes, weights = batch
        losses = functional.cross_entropy(self.network(inputs), classes, reduction="none", label_smoothing=SMOOTHING)
        return losses @ weights / len(weights)

    @torch.no_grad()
    def _cut(self, count: int) -> Tensor:
        """Keep `count` inputs, and hand them the weights of the others, as a regression on them would."""
        weight, precision = self.first.weight, self.precision
        saliences = weight.square() @ self.second.weight.square().sum(1) / precision.diagonal()
        kept, cut = saliences.argsort(descending=True).tensor_split([count])
        shares = torch.linalg.solve(precision[cut][:, cut], precision[cut][:, kept]).T
        self.precision = precision[kept][:, kept] - shares @ precision[cut][:, kept]
        weight.data, self.inputs = weight[kept] - shares.float() @ weight[cut], self.inputs[:, kept]
        state = self.optimizer.state[weight]
        state |= {name: moment[kept] for name, moment in state.items() if moment.ndim}
        return kept
