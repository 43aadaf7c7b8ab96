"""Settings from the files in conf/, so that the estimators share every default with the command line."""

from typing import Any

from layerwise.common.schema import dotted
from layerwise.config import groups
from layerwise.config.parameters import KEYS
from layerwise.config.settings import Settings

NAMED_GROUPS = ("pretrain", "protocol", "target")
GROUPS = (*NAMED_GROUPS, "network")


def compose(overrides: dict[str, Any]) -> Settings:
    """The default settings, changed by dotted keys as on the command line."""
    base = groups.read("config")
    choices = {group: name for entry in base["defaults"] if isinstance(entry, dict) for group, name in entry.items()}
    chosen = {key: name for key, name in overrides.items() if key in GROUPS and isinstance(name, str)}
    values = {key: base.get(key) for key in Settings.model_fields}
    for group in GROUPS:
        values = _merged(values, {group: groups.choice(group, chosen.get(group, choices[group]))})
    for key, value in overrides.items():
        if key not in chosen:
            for part in reversed(key.split(".")):
                value = {part: value}
            values = _merged(values, value)
    return Settings.parse(values)


def parameters_of(settings: Settings) -> dict[str, Any]:
    """The parameters with which an estimator trains as the command line did."""
    values = dict(dotted(settings.model_copy(update={"device": "auto"}).plain()))
    shipped = {group: name for group in NAMED_GROUPS if (name := values[f"{group}.name"]) in groups.options(group)}
    usual = dict(dotted(compose(shipped | {"classify": settings.classify, "normalize": "none"}).plain()))
    parameters = {
        name: shipped.get(key, values.get(key))
        for name, key in KEYS.items()
        if values.get(key) != usual.get(key) or key in shipped
    }
    named = {*KEYS.values(), "seed"}
    overrides = {key: value for key, value in values.items() if key not in named and value != usual.get(key)}
    return parameters | {"random_state": settings.seed, "overrides": overrides or None}


def _merged(base: Any, change: Any) -> Any:
    # OmegaConf.merge does this too, but takes longer than a small fit's training.
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}
