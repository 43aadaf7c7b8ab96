"""A value for every setting that was left null, from the target and the training rows. Never from the data's name."""

import math
from typing import Any

from layerwise.common.errors import InputError
from layerwise.config.protocol import AUGMENTATIONS, RECIPES
from layerwise.config.settings import ResolvedSettings, Settings
from layerwise.targets.base import Target
from layerwise.tuning.profile import Profile
from layerwise.tuning.rules import ADAM, adam
from layerwise.tuning.separating import separating_recipe

FEWEST_STEPS = 16


def resolve(settings: Settings, target: Target, profile: Profile, rows: int) -> ResolvedSettings:
    """`rows` counts those without a label too."""
    _check_range(settings, profile)
    values = settings.plain()
    network, protocol = values["network"], values["protocol"]
    _fill(network, target.default_shape(profile))
    _fill(protocol, {"output": "sigmoid" if protocol["loss"] == "cross_entropy" else None})
    _fill(protocol, target.default_units(profile))
    _fill(protocol, {"output": "linear", "scaling": target.scaling, "shortcut": False, "anchors": False})
    if protocol["anchors"] and (
        protocol["code_activation"] != "linear" or (settings.pretrains and not network["hidden"])
    ):
        raise InputError(
            "With protocol.anchors the codes are laid out, and there is no code layer to pre-train or to give "
            "protocol.code_activation: set protocol.anchors=false, or keep it linear and give network.hidden."
        )
    _fill(protocol, {"calibrate": protocol["anchors"]})
    _fill(protocol, {"loss": "cross_entropy" if protocol["output"] == "sigmoid" else "squared"})
    recipes = _recipes(settings, target.default_recipe(profile, network), profile, anchored=protocol["anchors"])
    if settings.reconstructs:  # its epochs are passes over all the rows, and were counted for the labelled ones
        for name in "pretrain", "rbm", "gaussian_rbm", "finetune":
            recipes[name]["epochs"] *= (len(profile.rows) / rows) ** 0.5
    for name in RECIPES:
        asked, tuned = protocol[name], recipes[name]
        if asked["optimizer"]["_target_"] in ADAM:
            _fill(asked["optimizer"], tuned["optimizer"])
        else:
            _fill(asked, {"precondition": 0})
        _fill(asked, tuned | {"schedule": "constant" if asked["scheduler"] else "linear"})
        _fill(asked, dict.fromkeys(AUGMENTATIONS, 0.0) | {"precondition": 0})
    return ResolvedSettings.parse(values)


def _fill(values: dict[str, Any], defaults: dict[str, Any]) -> None:
    values |= {key: default for key, default in defaults.items() if key in values and values[key] is None}


def _check_range(settings: Settings, profile: Profile) -> None:
    protocol, moments = settings.protocol, profile.moments
    if (protocol.output == "sigmoid" or protocol.loss == "cross_entropy") and not moments.in_unit_interval:
        what = "protocol.loss=cross_entropy" if protocol.loss == "cross_entropy" else "protocol.output=sigmoid"
        raise InputError(
            f"{what} (in protocol={protocol.name}) treats the data as binary units, which need values in [0, 1], but "
            f"these run from {moments.low.min():g} to {moments.high.max():g}. Rescale them, or set "
            "protocol.output=linear protocol.loss=squared."
        )


def _recipes(settings: Settings, final: dict[str, Any], profile: Profile, *, anchored: bool) -> dict[str, Any]:
    epochs = max(final["epochs"] / 12, FEWEST_STEPS * final["batch_size"] / len(profile.rows))
    briefly = {"batch_size": final["batch_size"], "epochs": epochs}
    rbm = briefly | {"epochs": 2 * epochs}
    pretrain = briefly | {"optimizer": adam(6e-3, 0.1)}
    if settings.reconstructs and final.get("precondition"):
        # A new pair must first learn the leading directions. So its steps stay plain, and as many, on fewer rows.
        pretrain["optimizer"]["betas"] = final["optimizer"]["betas"]
        pretrain["batch_size"] = rbm["batch_size"] = math.ceil(0.4 * final["batch_size"])
    separating = separating_recipe(profile, classify=True) if settings.reconstructs and settings.classify else final
    classifier = separating | {"code_noise": 0.0, "blend": 0.0, "splice": 0.0}
    if anchored:  # it classifies already
        classifier["optimizer"] = final["optimizer"] | {"lr": final["optimizer"]["lr"] / 2}
    elif not settings.decodes:  # as long as the others' two stages together
        classifier["epochs"] *= 2
    return {
        "finetune": final,
        "pretrain": pretrain,
        "rbm": rbm | {"optimizer": adam(5e-3, 0.1)},
        "gaussian_rbm": rbm | {"optimizer": adam(3e-3, 0.1)},
        "softmax": briefly | {"optimizer": adam(1e-2, 0)},
        "classifier": classifier,
    }
