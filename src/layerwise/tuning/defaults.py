"""A value for every setting that was left null, from the data's size, range and survey. Never from its name."""

from typing import Any

from layerwise.common.errors import InputError
from layerwise.config.settings import RECIPES, Scaling, Settings
from layerwise.tuning.survey import Survey

MOST_FIRST_LAYER_WEIGHTS = 10_000_000
ADAM = ("torch.optim.AdamW", "torch.optim.Adam")


def default_scaling(settings: Settings) -> Scaling:
    if settings.protocol.scaling == "learned" and not settings.supervised:
        raise InputError("protocol.scaling=learned needs labels. Choose from: minimal, shared, standard.")
    return settings.protocol.scaling or ("shared" if settings.target == "input" else "learned")


def resolve(settings: Settings, survey: Survey) -> Settings:
    values = settings.plain()
    network, protocol = values["network"], values["protocol"]
    _fill(network, _shape(settings, survey))
    if _is_anchored(settings) and not (settings.pretrains or settings.protocol.tied):
        _fill(network, {"decoder": [64]})  # enough to tell a few centroids apart
    _fill(protocol, _units(settings, survey))
    _fill(protocol, {"loss": "cross_entropy" if protocol["output"] == "sigmoid" else "squared"})
    recipes = _recipes(settings, survey, network)
    for name in RECIPES:
        optimizer = recipes[name].pop("optimizer")
        _fill(protocol[name], recipes[name])
        if protocol[name]["optimizer"]["_target_"] in ADAM:
            _fill(protocol[name]["optimizer"], optimizer)
    return Settings.parse(values)


def _fill(values: dict[str, Any], defaults: dict[str, Any]) -> None:
    values |= {key: default for key, default in defaults.items() if key in values and values[key] is None}


def _is_anchored(settings: Settings) -> bool:
    return settings.aims_at_centroids and settings.protocol.anchors is not False


def _shape(settings: Settings, survey: Survey) -> dict[str, Any]:
    rows, features, classes = len(survey.rows), survey.rows.width, len(survey.moments.class_sizes)
    affordable = max(32, MOST_FIRST_LAYER_WEIGHTS // features)
    if settings.target != "input":
        first = min(affordable, 64 if rows < 200 < features else 256 if rows * settings.effort < 160_000 else 512)
        return {
            "hidden": [first, max(64, first // 2)],
            "bottleneck": max(2, min(classes, 32)) if settings.classify else 2,
        }
    bottleneck = settings.network.bottleneck or max(2, min(30, features // 4))
    first = min(affordable, 1000, max(256, 4 * features // 3), max(128, rows // 2))
    return {"hidden": [max(first // shrink, 3 * bottleneck) for shrink in (1, 2, 4)], "bottleneck": bottleneck}


def _units(settings: Settings, survey: Survey) -> dict[str, Any]:
    protocol, moments = settings.protocol, survey.moments
    asks_for_sigmoid = protocol.output == "sigmoid" or protocol.loss == "cross_entropy"
    if asks_for_sigmoid and not moments.in_unit_interval:
        what = "protocol.loss=cross_entropy" if protocol.loss == "cross_entropy" else "protocol.output=sigmoid"
        raise InputError(
            f"{what} (in protocol={protocol.name}) treats the data as binary units, which need values in [0, 1], but "
            f"these run from {moments.low.min():g} to {moments.high.max():g}. Rescale them, or set "
            "protocol.output=linear protocol.loss=squared."
        )
    sigmoid = asks_for_sigmoid or (settings.target == "input" and moments.nearly_binary and not protocol.shortcut)
    return {
        "activation": "tanh" if settings.pretrain.binary_units else "silu" if settings.target == "input" else "relu",
        "output": "sigmoid" if sigmoid else "linear",
        "scaling": default_scaling(settings),
        "shortcut": settings.target == "input" and not (sigmoid or settings.pretrains),
        "anchors": _is_anchored(settings),
    }


def _recipes(settings: Settings, survey: Survey, network: dict[str, Any]) -> dict[str, dict[str, Any]]:
    clean: dict[str, Any] = dict.fromkeys(("blend", "splice", "mask", "noise", "adversarial", "code_noise"), 0.0)
    separating = clean | _separating(settings, survey) if settings.supervised else clean
    final = clean | _reconstructing(settings, survey, network) if settings.target == "input" else separating
    briefly = clean | {key: final[key] for key in ("batch_size", "optimizer")} | {"epochs": final["epochs"] / 12}
    rbm = briefly | {"epochs": final["epochs"] / 6}
    classifier = final | separating | {"code_noise": 0.0}
    if _is_anchored(settings):  # it classifies already
        classifier["optimizer"] = final["optimizer"] | {"lr": final["optimizer"]["lr"] / 2}
    elif settings.target == "none":  # as long as the others' two stages together
        classifier["epochs"] *= 2
    return {
        "finetune": dict(final),
        "pretrain": briefly | {"optimizer": _adam(6e-3, 0.1)},
        "rbm": rbm | {"optimizer": _adam(5e-3, 0.1)},
        "gaussian_rbm": rbm | {"optimizer": _adam(3e-3, 0.1)},
        "softmax": briefly | {"optimizer": _adam(1e-2, 0)},
        "classifier": classifier,
    }


def _reconstructing(settings: Settings, survey: Survey, network: dict[str, Any]) -> dict[str, Any]:
    rows, batch_size = len(survey.rows), _batch_size(len(survey.rows), 100)
    weights = survey.rows.width * max(network["hidden"], default=1)
    cheapness = min(3, max(1, (784_000 / weights) ** 0.5))
    epochs = max(cheapness * 28 * (3000 / max(rows, 3000)) ** 0.36, 400 * batch_size / rows)
    # The more often each row is seen, the more of the batch is made up of new ones.
    novelty = min(1, max(0, (epochs * settings.effort - 8) / 20)) * min(1, (10_000 / rows) ** 0.5)
    novelty *= not settings.distort
    asked = settings.protocol.finetune
    few, splices = (
        survey.recombination(network["bottleneck"]) if novelty and None in (asked.blend, asked.splice) else (0, 0)
    )
    return {
        "epochs": epochs,
        "batch_size": batch_size,
        "optimizer": _adam(3e-3, 0.3) if rows < 10_000 else _adam(4e-3, 0.06),
        "splice": novelty if few and splices else 0.0,
        "blend": 0.7 * novelty if (rows < 300 or few) and not (few and splices) else 0.0,
    }


def _separating(settings: Settings, survey: Survey) -> dict[str, Any]:
    rows, features = len(survey.rows), survey.rows.width
    # A small network's step costs little more for twice the rows, and can then be twice as long.
    usual = _batch_size(rows, 128)
    batch_size = max(usual, 256) if rows > 1000 else usual
    stride = batch_size / usual
    epochs = max(min(26, 40 * (10_000 / rows) ** 0.55), 200 * batch_size / rows)
    plenty = min(5, max(1, rows / 10_000))
    if not settings.classify:  # a picture gains little from small batches, or from the last passes over many rows
        batch_size, epochs = max(batch_size, min(400, rows // 20)), epochs * (1 - 0.09 * (plenty - 1))
    rate = min(1e-2, 0.1 / features**0.5)
    recipe = {"epochs": epochs, "batch_size": batch_size, "code_noise": 0.05}
    scores = survey.scores
    if scores and scores.nearest_centroid <= scores.nearest_rows:
        # The classes are round: much noise and decay leave little but the linear solution.
        noise = max(1.5 * survey.class_deviation, 0.3 * survey.centroid_gap)
        return recipe | {"noise": noise, "optimizer": _adam(rate / 3, 600 * batch_size / (epochs * rows))}
    recipe["optimizer"] = _adam(rate * stride, 0.1)
    if features <= 50 and scores and scores.best < 0.3:  # with few features and clear classes, noise alone will do
        return recipe | {"noise": 0.07 * survey.margin}
    # Many rows need less noise, and can bear a harder push.
    push = 0.06 * plenty**0.33 * survey.margin / features**0.5
    return recipe | {"noise": 0.05 * survey.margin / plenty**0.5, "adversarial": push}


def _batch_size(rows: int, usual: int) -> int:
    return min(rows, round(usual * max(1, (rows / 10_000) ** 0.35)))


def _adam(rate: float, decay: float) -> dict[str, Any]:
    return {"lr": rate, "weight_decay": decay, "betas": [0.85, 0.98]}
