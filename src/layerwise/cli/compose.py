"""Hydra's composition, for all the runs of a command at once.

Hydra's own sweeper drops an experiment's sweep in several cases without a word, and composes every run from the files
anew. Here the files are composed once for each choice of groups, and each run's values are set on a copy.
"""

import copy
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from layerwise.cli.overrides import LAUNCHER, SWEEPER, Axis, combinations, parse, quoted
from layerwise.cli.values import helper_keys, resolved, with_values
from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.common.paths import CONF
from layerwise.common.schema import dotted

IN_EFFECT = (LAUNCHER, SWEEPER, "hydra.launcher", "hydra.sweeper", "hydra.mode")
SET_BY_HYDRA = ("hydra.runtime", "hydra.overrides", "hydra.job.override_dirname")
INSTEAD = {
    "callbacks": "callbacks.NAME._target_ adds a Lightning callback",
    "searchpath": "--config-dir adds a folder of config files",
    "run": "out=DIR places the runs",
    "sweep": "out=DIR places the runs",
}


@dataclass(frozen=True)
class Request:
    """One run, as the command asks for it."""

    overrides: tuple[Override, ...]
    swept: dict[str, str]


@dataclass(frozen=True)
class Sweep:
    """The axes of one experiment, and what its `hydra` node says about running them."""

    axes: list[Axis]
    named: list[str]  # the keys whose values name a run's folder
    config: DictConfig  # with the `hydra` node, and with the values that are not swept

    @property
    def hydra(self) -> DictConfig:
        return self.config.hydra

    @property
    def is_search(self) -> bool:
        return "_target_" not in self.hydra.sweeper

    def request(self, overrides: Iterable[Override]) -> Request:
        """From one value of each axis."""
        values = dict(zip((axis.key for axis in self.axes), overrides, strict=True))
        return Request(tuple(values.values()), {key: str(values[key].value()) for key in self.named})

    def grid(self) -> list[Request]:
        return [self.request(overrides) for overrides in combinations(self.axes)]


class Composer:
    def __init__(self, config_dir: Path | None) -> None:
        with initialize_config_dir(str(CONF), "layerwise", version_base="1.3"):
            self._hydra = GlobalHydra.instance().hydra
            self.loader = GlobalHydra.instance().config_loader()
        self._search_path = []
        if config_dir is not None:
            _check_config_dir(config_dir)
            self._search_path = [f"hydra.searchpath=[{quoted(f'file://{config_dir.resolve()}')}]"]
        self._options = cache(self._list_options)
        self._files = cache(self._load)
        self._resolver_cache: dict[str, Any] = OmegaConf.get_cache(OmegaConf.create())

    def sweeps(self, words: list[str], multirun: bool) -> list[Sweep]:
        """One for each experiment."""
        given = self._axes(words)
        if "experiment" not in given:
            return [self._sweep(given, multirun)]
        if given["experiment"].is_swept and not multirun:
            raise InputError("experiment has several values: add -m to sweep them.")
        choices = [Axis(choice, given["experiment"].options) for choice in given["experiment"].values]
        return [self._sweep(given | {"experiment": choice}, multirun) for choice in choices]

    def requests(self, words: list[str], multirun: bool) -> list[Request]:
        return [request for sweep in self.sweeps(words, multirun) for request in sweep.grid()]

    def config(self, request: Request) -> DictConfig:
        """Without its `hydra` node, and with its interpolations."""
        files, _ = self._files(self._choices(request.overrides))
        values = [o for o in request.overrides if not (self._chooses_file(o) or o.is_hydra_override())]
        return with_values(files, values)

    def settings(self, request: Request) -> dict[str, Any]:
        config = self.config(request)
        OmegaConf.set_cache(config, self._resolver_cache)  # so that ${now:...} is the same in every run
        hydra = self._files(self._choices(request.overrides))[1].hydra
        settings = resolved(config, hydra)
        self._resolver_cache = OmegaConf.get_cache(config)
        helpers = helper_keys(config, hydra, request.overrides)
        return {key: value for key, value in settings.items() if key not in helpers}

    def show_info(self, request: Request, topic: str) -> None:
        self.config(request)
        assert self._hydra is not None
        lines = [
            str(o.input_line) if self._chooses_file(o) or o.is_delete() else "++" + str(o.input_line).lstrip("+")
            for o in request.overrides
        ]
        self._hydra.show_info(topic, "config", self._search_path + lines)

    def _sweep(self, given: dict[str, Axis], multirun: bool) -> Sweep:
        config = self._unswept(given.values())
        params = resolved(config.hydra.sweeper, config.hydra).get("params") or {}
        declared = self._axes(f"{key}={'null' if values is None else values}" for key, values in dotted(params))
        if misplaced := [key for key, axis in declared.items() if axis.override.is_hydra_override()]:
            raise InputError(f"{misplaced[0]} cannot be swept: take it out of hydra.sweeper.params.")
        axes = declared | given
        if "data._target_" in axes and "_target_" not in self._files(self._choices(_fixed(given.values())))[0].data:
            axes = self._axes(["data=custom"]) | axes
        sweep = Sweep(list(axes.values()), [key for key in axes if key in declared or axes[key].is_swept], config)
        _check_sweeper(sweep, asked=multirun or bool(declared) or sweep.is_search)
        for axis in (axes[key] for key in sweep.named if axes[key].options and self._search_path):
            for choice in filter(self._chooses_file, axis.values):
                own = self._unswept((given | {axis.key: Axis(choice, axis.options)}).values()).hydra
                if any(str(own[key]) != str(sweep.hydra[key]) for key in ("launcher", "sweeper")):
                    raise InputError(f"{choice.input_line} is one value of a sweep, so it cannot set keys of hydra.")
        return sweep

    def _unswept(self, axes: Collection[Axis]) -> DictConfig:
        settings, hydra = self._files(self._choices(_fixed(axes)))
        values = [override for override in _fixed(axes) if not self._chooses_file(override)]
        # The settings serve interpolations only. Their keys may depend on a swept file, so each run checks them.
        own = [o for o in values if not (o.is_hydra_override() or o.is_delete())]
        config = with_values(settings, own, open_nodes=[override.key_or_group for override in own])
        config.hydra = with_values(hydra, [o for o in values if o.is_hydra_override()], ["hydra.sweeper"]).hydra
        return config

    def _axes(self, words: Iterable[str]) -> dict[str, Axis]:
        axes = [Axis(override, self._options(override.key_or_group)) for override in map(parse, words)]
        for axis in axes:
            if axis.override.is_hydra_override() or axis.key == "hydra":
                _check_in_effect(axis.key)
                if axis.is_swept:
                    raise InputError(f"{axis.key} cannot be swept: give it one value.")
            if axis.options:
                for choice in filter(self._chooses_file, axis.values):
                    _check_choice(choice, axis.options)
        return {axis.key: axis for axis in axes}

    def _list_options(self, key: str) -> list[str]:
        return [] if "." in key else self.loader.get_group_options(key, overrides=self._search_path)

    def _chooses_file(self, override: Override) -> bool:
        is_group = self._options(override.key_or_group) or override.package is not None
        return bool(is_group) and not isinstance(override.value(), dict)

    def _choices(self, overrides: Sequence[Override]) -> tuple[str, ...]:
        return tuple(str(override.input_line) for override in overrides if self._chooses_file(override))

    def _load(self, choices: tuple[str, ...]) -> tuple[DictConfig, DictConfig]:
        """The settings, and apart from them the `hydra` node, which would be most of the cost of a copy."""
        try:
            config = self.loader.load_configuration("config", [*self._search_path, *choices], RunMode.RUN)
        except MissingConfigException as error:
            if "hydra/launcher/submitit" in str(error):
                import_extra("hydra_plugins.hydra_submitit_launcher", "slurm")
            options = f" Choose from: {', '.join(error.options)}." if error.options else ""
            raise InputError(f"{str(error).splitlines()[0]}.{options}") from error
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            raise InputError(" ".join((str(error) or str(error.__cause__)).split())) from error
        if OmegaConf.is_dict(config.get("experiment")):
            raise InputError("An experiment file must begin with the line: # @package _global_")
        if isinstance(config.target, str):
            self._choose_target(config, choices)
        hydra = copy.deepcopy(OmegaConf.masked_copy(config, "hydra"))
        if self._search_path and choices:  # only the user's own files can differ
            usual, own = (dict(dotted(cast(Any, OmegaConf.to_container(n)))) for n in (self._files(())[1], hydra))
            for key in usual | own:
                if usual.get(key) != own.get(key) and not key.startswith(SET_BY_HYDRA):
                    _check_in_effect(key)
        with open_dict(config):
            del config["hydra"]
        return config, hydra

    def _choose_target(self, config: DictConfig, choices: tuple[str, ...]) -> None:
        """An experiment may say `target: WORD`, which Hydra would let overwrite the command's choice of file."""
        choice = next((choice for choice in choices if choice.startswith("target=")), f"target={config.target}")
        _check_choice(parse(choice), self._options("target"))
        settings, hydra = self._files((choice,))
        config.target, config.hydra.runtime.choices.target = settings.target, hydra.hydra.runtime.choices.target


def _fixed(axes: Iterable[Axis]) -> list[Override]:
    return [axis.override for axis in axes if not axis.is_swept]


def _check_sweeper(sweep: Sweep, asked: bool) -> None:
    mode, sweeper = sweep.hydra.mode, sweep.hydra.sweeper
    if asked and mode == RunMode.RUN:
        raise InputError("hydra.mode=RUN contradicts this sweep: leave it out.")
    if sweep.named and not (asked or mode == RunMode.MULTIRUN):
        raise InputError(f"{sweep.named[0]} has several values: add -m to sweep them, or write a list as [A,B].")
    if sweep.is_search:
        return
    if not sweeper._target_.endswith(".BasicSweeper"):
        raise InputError(f"{sweeper._target_} cannot be used here. Choose {SWEEPER} from: basic, optuna.")
    for key, value in sweeper.items():
        if key not in ("_target_", "params") and value is not None:
            raise InputError(f"hydra.sweeper.{key} has no effect on a grid. For a search, add {SWEEPER}=optuna.")


def _check_in_effect(key: str) -> None:
    if not key.startswith(IN_EFFECT):
        instead = INSTEAD.get(key[len("hydra.") :].partition(".")[0], "only hydra.launcher and hydra.sweeper have one")
        raise InputError(f"{key} has no effect here: {instead}.")


def _check_choice(choice: Override, options: list[str]) -> None:
    names = choice.value() if isinstance(choice.value(), list) else [choice.value()]
    if choice.key_or_group == LAUNCHER:  # whose plug-in may be what is missing: see `_load`
        return
    if not choice.is_delete() and any("/" not in str(name) and str(name) not in options for name in cast(Any, names)):
        raise InputError(f"{choice.input_line} is unknown. Choose from: {', '.join(options)}.")


def _check_config_dir(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"--config-dir {folder} is not a folder.")
    for shipped in CONF.glob("*/**/*.yaml"):
        own = folder / shipped.relative_to(CONF)
        if own.exists() and not own.samefile(shipped):
            raise InputError(f"{own} has the name of a file that layerwise ships, which would hide it. Rename it.")
