"""Settings from the files in conf/, without Hydra, so that the estimators share every default with the command line."""

from functools import cache
from typing import Any, cast

from omegaconf import OmegaConf

from layerwise.common.errors import InputError
from layerwise.common.paths import CONF
from layerwise.common.schema import dotted
from layerwise.config.parameters import KEYS
from layerwise.config.settings import Settings

GROUPS = ("pretrain", "protocol")


def compose(overrides: dict[str, Any]) -> Settings:
    """The default settings, changed by dotted keys as on the command line."""
    base = _read("config")
    choices = {group: name for entry in base["defaults"] if isinstance(entry, dict) for group, name in entry.items()}
    values = {key: base[key] for key in Settings.model_fields}
    for group in GROUPS:
        values = _merged(values, {group: _choice(group, overrides.get(group, choices[group]))})
    for key, value in overrides.items():
        if key not in GROUPS:
            for part in reversed(key.split(".")):
                value = {part: value}
            values = _merged(values, value)
    return Settings.parse(values)


def _choice(group: str, name: str) -> dict[str, Any]:
    names = _names(group)
    if name not in names:
        raise InputError(f"{group}={name} is unknown. Choose from: {', '.join(names)}.")
    return _read(f"{group}/{name}")


@cache
def _read(name: str) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.load(CONF / f"{name}.yaml")))


def _merged(base: Any, change: Any) -> Any:
    # OmegaConf.merge does this too, but takes longer than a small fit's training.
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}


def parameters_of(settings: Settings) -> dict[str, Any]:
    """The parameters with which an estimator trains as the command line did."""
    values = dict(dotted(settings.model_copy(update={"device": "auto"}).plain()))
    names = {group: values[f"{group}.name"] for group in GROUPS}
    shipped = {group: name for group, name in names.items() if name in _names(group)}
    usual = dict(dotted(compose(shipped).plain()))
    parameters = {
        name: shipped.get(key, values.get(key))
        for name, key in KEYS.items()
        if values.get(key) != usual.get(key) or key in GROUPS
    }
    named = {*KEYS.values(), "seed", "classify"}
    overrides = {key: value for key, value in values.items() if key not in named and value != usual.get(key)}
    return parameters | {"random_state": settings.seed, "overrides": overrides or None}


def _names(group: str) -> list[str]:
    return sorted(file.stem for file in (CONF / group).glob("*.yaml"))
