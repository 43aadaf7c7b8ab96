"""Hydra's composition, for all the runs of a command at once.

Hydra's own sweeper drops an experiment's sweep in several cases without a word, and composes every run from the files
anew. Here the files are composed once for each choice of groups, and each run's values are set on a copy.
"""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from layerwise.cli.overrides import Axis, combinations
from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.common.paths import CONF

LAUNCHER = "hydra/launcher"
PLUGINS = {"slurm": "submitit", "submitit": "submitit", "ray": "ray"}  # by the first word of a launcher's name
EXTRAS = {"submitit": "slurm", "ray": "ray"}


@dataclass(frozen=True)
class Request:
    """One run, as the command asks for it."""

    overrides: tuple[Override, ...]
    swept: dict[str, str]


class Composer:
    def __init__(self, config_dir: Path | None) -> None:
        version.setbase("1.3")
        search_path = create_config_search_path(f"file://{CONF}")
        if config_dir is not None:
            _check_config_dir(config_dir)
            search_path.prepend("command-line", f"file://{config_dir.resolve()}", SearchPathQuery(provider="schema"))
        self.loader = ConfigLoaderImpl(search_path)
        self._hydra = Hydra("layerwise", self.loader)
        self._options = cache(self.loader.get_group_options)
        self._compose_files = cache(self._load)

    def requests(self, words: list[str], multirun: bool) -> list[Request]:
        requests = []
        given = self._axes(words)
        experiments = [given.pop("experiment")] if "experiment" in given else []
        for experiment in combinations(experiments):
            hydra = self.whole([*experiment, *(axis.values[0] for axis in given.values() if _is_hydra(axis.key))]).hydra
            declared = self._axes(f"{key}={values}" for key, values in (hydra.sweeper.get("params") or {}).items())
            swept = [axis.key for axis in [*experiments, *given.values()] if len(axis.values) > 1]
            if swept and not (multirun or declared or hydra.mode == RunMode.MULTIRUN):
                raise InputError(f"{swept[0]} has several values: add -m to sweep them, or write a list as [A,B].")
            for overrides in combinations(list((declared | given).values())):
                named = [o for o in overrides if o.key_or_group in declared or o.key_or_group in swept]
                values = {override.key_or_group: str(override.value()) for override in named}
                requests.append(Request((*experiment, *overrides), values))
        return requests

    def whole(self, overrides: Sequence[Override]) -> DictConfig:
        """The config with its `hydra` node."""
        return self._compose(overrides, with_hydra=True)

    def settings(self, request: Request) -> dict[str, Any]:
        config = self._compose([o for o in request.overrides if not _is_hydra(o.key_or_group)], with_hydra=False)
        try:
            return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
        except MissingMandatoryValue as error:
            raise InputError(f"{error.full_key} has no value: add {error.full_key}=... to the command.") from error
        except OmegaConfBaseException as error:
            raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from error

    def show(self, request: Request, part: str, resolve: bool) -> None:
        self.whole(request.overrides)
        try:
            self._hydra.show_cfg("config", _lines(request.overrides), part, package=None, resolve=resolve)
        except OmegaConfBaseException as error:
            raise InputError(_one_line(error)) from error

    def _axes(self, words: Iterable[str]) -> dict[str, Axis]:
        """By bare key, so that k=5, +k=5 and ++k=5 all replace an earlier k."""
        axes = {axis.key: axis for axis in (Axis.parse(word, self.loader) for word in words)}
        for key, axis in axes.items():
            if _is_hydra(key) and not key.startswith((LAUNCHER, "hydra.launcher.", "hydra.mode")):
                raise InputError(
                    f"{key} has no effect here: out=DIR places the runs, and {LAUNCHER} says where they train."
                )
            if _is_hydra(key) and len(axis.values) > 1:
                raise InputError(f"{key} cannot be swept: give it one value.")
            for override in filter(self._chooses_file, axis.values):
                self._check_choice(override)
        return axes

    def _chooses_file(self, override: Override) -> bool:
        return bool(self._options(override.key_or_group)) and not isinstance(override.value(), dict)

    def _check_choice(self, override: Override) -> None:
        group, choice = override.key_or_group, override.value()
        if group == LAUNCHER and (plugin := PLUGINS.get(str(choice).partition("_")[0])):
            import_extra(f"hydra_plugins.hydra_{plugin}_launcher", EXTRAS[plugin])
        if not override.is_delete() and not self.loader.repository.config_exists(f"{group}/{choice}"):
            raise InputError(f"{override.input_line} is unknown. Choose from: {', '.join(self._options(group))}.")

    def _compose(self, overrides: Sequence[Override], with_hydra: bool) -> DictConfig:
        choices = tuple(_lines(filter(self._chooses_file, overrides)))
        config = copy.deepcopy(self._compose_files(choices, with_hydra))
        for override in overrides:
            if not self._chooses_file(override):
                try:
                    ConfigLoaderImpl._apply_overrides_to_config([override], config)
                except (HydraException, OmegaConfBaseException) as error:
                    raise InputError(_unknown_key(override.key_or_group, config) or _one_line(error)) from error
        return config

    def _load(self, choices: tuple[str, ...], with_hydra: bool) -> DictConfig:
        try:
            config = self.loader.load_configuration("config", list(choices), RunMode.RUN)
        except MissingConfigException as error:
            options = f" Choose from: {', '.join(error.options)}." if error.options else ""
            raise InputError(f"{str(error).splitlines()[0]}.{options}") from error
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            raise InputError(_one_line(error)) from error
        if OmegaConf.is_dict(config.get("experiment")):
            raise InputError("An experiment file must begin with the line: # @package _global_")
        if not with_hydra:
            with open_dict(config):
                del config["hydra"]  # most of the cost of a copy
        return config


def _is_hydra(key: str) -> bool:
    return key.startswith(("hydra.", "hydra/"))


def _lines(overrides: Iterable[Override]) -> list[str]:
    return [str(override.input_line) for override in overrides]


def _one_line(error: BaseException) -> str:
    return " ".join((str(error) or str(error.__cause__)).split())


def _unknown_key(key: str, config: DictConfig) -> str | None:
    node: Any = OmegaConf.to_container(config)
    prefix = ""
    for part in key.split("."):
        if not isinstance(node, dict):
            break
        if part not in node:
            if choices := _choices_with(prefix.removesuffix("."), part):
                return f"{key} needs {' or '.join(choices)}."
            return (
                f"{key} is not a setting. Choose from: {', '.join(prefix + name for name in node if name != 'hydra')}."
            )
        node, prefix = node[part], f"{prefix}{part}."
    return None


def _choices_with(group: str, key: str) -> list[str]:
    files = sorted((CONF / group).glob("*.yaml")) if group else []
    return [f"{group}={file.stem}" for file in files if key in yaml.safe_load(file.read_bytes())]


def _check_config_dir(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"--config-dir {folder} is not a folder.")
    for shipped in CONF.glob("*/**/*.yaml"):
        own = folder / shipped.relative_to(CONF)
        if own.exists() and not own.samefile(shipped):
            raise InputError(f"{own} has the name of a file that layerwise ships, which would hide it. Rename it.")
