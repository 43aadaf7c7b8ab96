"""Something that a config names by `_target_`: a method, a target, an optimizer, a callback."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ConfigDict, Field

from layerwise.common.errors import InputError
from layerwise.common.schema import Schema


class Component(Schema):
    """A callable's import path, and its keyword arguments. A null argument is left to its default."""

    model_config = ConfigDict(extra="allow")
    path: str = Field(alias="_target_")

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    @property
    def is_ours(self) -> bool:
        return self.path.startswith("layerwise.")

    def paths(self) -> Iterator[str]:
        """Everything that building it imports."""
        yield self.path
        for value in filter(_is_component, self.options.values()):
            yield from Component.parse(value).paths()

    def resolve(self) -> Callable[..., Any]:
        try:
            return pkgutil.resolve_name(self.path)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"_target_ {self.path} cannot be imported: {error}.") from error

    def build(self, *arguments: Any, **defaults: Any) -> Any:
        """Call it. Of `defaults` it gets those that it takes, and that the config does not set."""
        kind = self.resolve()
        accepted = inspect.signature(kind).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        if not takes_any and (unknown := self.options.keys() - accepted.keys()):
            choices = ", ".join(list(accepted)[len(arguments) :])
            raise InputError(f"{self.path} has no option {min(unknown)}: set it to null. Its options are: {choices}.")
        options = {
            name: Component.parse(value).build() if _is_component(value) else value
            for name, value in self.options.items()
        }
        try:
            return kind(*arguments, **{name: defaults[name] for name in defaults.keys() & accepted.keys()} | options)
        except InputError:
            raise
        except Exception as error:  # a constructor may raise anything
            raise InputError(f"{self.path} cannot be used as set: {error}") from error


def _is_component(value: Any) -> bool:
    return isinstance(value, dict) and "_target_" in value
