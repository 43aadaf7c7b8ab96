"""Setting one run's values on a composed config, and resolving its interpolations."""

import copy
import re
from collections.abc import Sequence
from typing import Any, cast

import yaml
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from layerwise.common.errors import InputError
from layerwise.common.paths import CONF
from layerwise.config.run import RunConfig

OPEN_NODES = ("trainer", "callbacks", "logger", "metrics")  # whose keys the user names
KNOWN_TO_HYDRA = ("runtime.cwd", "runtime.choices", "runtime.version", "job.name")


def with_values(
    composed: DictConfig, overrides: Sequence[Override], open_nodes: Sequence[str] = OPEN_NODES
) -> DictConfig:
    """A copy of `composed` with `overrides` applied. Unlike Hydra, this needs no + where any key may stand."""
    config = copy.deepcopy(composed)
    OmegaConf.set_struct(config, False)
    keys = [override.key_or_group for override in overrides]
    targets = [key.removesuffix("._target_") for key in keys if key.endswith("._target_")]
    for key, override in zip(keys, overrides, strict=True):
        if not (override.is_add() or override.is_force_add()):
            _check_key(key, composed, [*open_nodes, *targets])
        try:
            if override.is_delete():
                parent, _, name = key.rpartition(".")
                del OmegaConf.select(config, parent)[name]
            else:
                OmegaConf.update(config, key, override.value(), force_add=True)
        except (OmegaConfBaseException, TypeError, ValueError) as error:
            raise InputError(f"{override.input_line}: {str(error).splitlines()[0]}") from error
    return config


def resolved(config: DictConfig, hydra: DictConfig) -> dict[str, Any]:
    def from_hydra(key: str) -> Any:
        if not key.startswith(KNOWN_TO_HYDRA):
            raise InputError(
                f"${{hydra:{key}}} has no value here, as a run's folder is named after its settings. "
                f"Choose from: {', '.join(KNOWN_TO_HYDRA)}."
            )
        return OmegaConf.select(hydra, key)

    OmegaConf.register_new_resolver("hydra", from_hydra, replace=True)
    try:
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} has no value: add {error.full_key}=... to the command.") from error
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0].removeprefix("InputError raised while resolving interpolation: ")
        raise InputError(f"{error.full_key}: {cause}") from error


def helper_keys(config: DictConfig, hydra: DictConfig, overrides: Sequence[Override]) -> set[str]:
    """The top-level keys that are no settings, but that an interpolation refers to."""
    extra = set(map(str, config)) - RunConfig.model_fields.keys()
    texts = (str(config), str(hydra), *(str(override.input_line) for override in overrides)) if extra else ()
    return extra & set(re.findall(r"\$\{\s*\.*([\w-]+)", " ".join(texts)))


def _check_key(key: str, composed: DictConfig, open_nodes: list[str]) -> None:
    node: Any = composed
    prefix = ""
    if any(f"{key}.".startswith(f"{name}.") for name in open_nodes):
        return
    for part in key.split("."):
        if not isinstance(node, DictConfig) or not node:
            return
        if part not in node.keys():  # noqa: SIM118 (`in` denies a key whose value is ???)
            if choices := _choices_with(prefix.removesuffix("."), part):
                raise InputError(f"{key} needs {' or '.join(choices)}.")
            raise InputError(f"{key} is not a setting. Choose from: {', '.join(prefix + str(name) for name in node)}.")
        is_plain = OmegaConf.is_missing(node, part) or OmegaConf.is_interpolation(node, part)
        node, prefix = None if is_plain else node[part], f"{prefix}{part}."


def _choices_with(group: str, key: str) -> list[str]:
    files = sorted((CONF / group).glob("*.yaml")) if group else []
    return [f"{group}={file.stem}" for file in files if key in yaml.safe_load(file.read_bytes())]
