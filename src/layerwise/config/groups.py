"""The files in conf/, read without Hydra."""

from functools import cache
from typing import Any, cast

from omegaconf import OmegaConf

from layerwise.common.errors import InputError
from layerwise.common.paths import CONF


@cache
def read(name: str) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.load(CONF / f"{name}.yaml")))


def options(group: str) -> list[str]:
    return sorted(file.stem for file in (CONF / group).glob("*.yaml"))


def choice(group: str, name: str) -> dict[str, Any]:
    if name not in (names := options(group)):
        raise InputError(f"{group}={name} is unknown. Choose from: {', '.join(names)}.")
    return read(f"{group}/{name}")
