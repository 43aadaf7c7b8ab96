"""The autoencoder: each row decodes to itself."""

from typing import Any

from layerwise.evaluation.reconstruction import score_reconstruction
from layerwise.evaluation.scores import Scores, TrainedModel
from layerwise.nn.split import Split
from layerwise.targets.base import Target
from layerwise.tuning.profile import Profile
from layerwise.tuning.rules import ADAM, adam, affordable_width, batch_size_for

PRECONDITIONED_WEIGHTS = 300_000  # in the first layer


class Input(Target):
    title, metric, scaling = "autoencoder", "test/sse", "shared"

    def default_shape(self, profile: Profile) -> dict[str, Any]:
        rows, features = len(profile.rows), profile.rows.width
        bottleneck = self.settings.network.bottleneck or max(2, min(30, features // 4))
        first = min(affordable_width(features), 1000, max(256, 4 * features // 3), max(128, rows // 2))
        return {"hidden": [max(first // shrink, 3 * bottleneck) for shrink in (1, 2, 4)], "bottleneck": bottleneck}

    def default_units(self, profile: Profile) -> dict[str, Any]:
        sigmoid = self._is_sigmoid(profile)
        return {"activation": "silu", "output": "sigmoid" if sigmoid else "linear", "shortcut": not sigmoid}

    def default_recipe(self, profile: Profile, network: dict[str, Any]) -> dict[str, Any]:
        rows, batch_size = len(profile.rows), batch_size_for(len(profile.rows), 100)
        weights = profile.rows.width * max(network["hidden"], default=1)
        cheapness = 1 if network["pair"] else min(3, max(1, (784_000 / weights) ** 0.5))
        epochs = max(cheapness * 28 * (3000 / max(rows, 3000)) ** 0.36, 400 * batch_size / rows)
        # The more often each row is seen, the more of the batch is made up of new ones.
        share = min(1, max(0, (epochs - 8) / 20)) * min(1, (10_000 / rows) ** 0.5) * (not self.settings.distort)
        asked = self.settings.protocol.finetune
        undecided = share and None in (asked.blend, asked.splice)
        few, splices = profile.recombination(network["bottleneck"]) if undecided else (False, False)
        recipe = {
            "epochs": epochs,
            "batch_size": batch_size,
            "optimizer": adam(3e-3, 0.3) if rows < 10_000 else adam(4e-3, 0.06),
            "splice": share if few and splices else 0.0,
            "blend": 0.7 * share if (rows < 300 or few) and not (few and splices) else 0.0,
        }
        # Preconditioning repays its cost in a large dense network, unless a shortcut has the leading directions.
        suits = self._is_sigmoid(profile) and weights >= PRECONDITIONED_WEIGHTS and not network["pair"]
        allowed = asked.precondition != 0 and asked.optimizer.path in ADAM
        return recipe | _preconditioned(rows, epochs) if suits and allowed else recipe

    def score(self, trained: TrainedModel, test: Split) -> Scores:
        return score_reconstruction(trained, test) | super().score(trained, test)

    def _is_sigmoid(self, profile: Profile) -> bool:
        protocol = self.settings.protocol
        binary = profile.moments.nearly_binary and not protocol.shortcut
        return binary or protocol.output == "sigmoid" or protocol.loss == "cross_entropy"


def _preconditioned(rows: int, epochs: float) -> dict[str, Any]:
    """Fewer, longer steps. They fit the rows sooner, and so need more weight decay."""
    plenty = max(1, rows / 3000)
    return {
        "precondition": 32,
        "epochs": 0.58 * epochs,
        "batch_size": round(min(rows, max(100, rows / 20), 150 * plenty**0.25)),
        "optimizer": adam(6e-3 / plenty**0.06, 1 / plenty**0.57) | {"betas": [0.7, 0.95]},
    }
