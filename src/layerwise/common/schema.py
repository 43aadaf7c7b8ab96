"""The base of every group of settings: typed, frozen, and refusing in one line what it does not know."""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from layerwise.common.errors import InputError


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(one_line(error, values)) from None

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def dotted(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under its key on the command line."""
    for key, value in values.items():
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def one_line(error: ValidationError, values: dict[str, Any]) -> str:
    """The first fault in `values`, under the dotted key that the user knows it by."""
    fault = error.errors()[0]
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    keys, node = [], values
    for part in map(str, fault["loc"]):  # which also holds the tags of unions, and places in lists
        if isinstance(node, dict) and (part in node or part == fault["loc"][-1]):
            keys.append(part)
            node = node.get(part)  # type: ignore[assignment]
    key = ".".join(keys)
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{key} is not a setting: docs/configuration.md lists them."
    if fault["type"].startswith("missing"):
        return f"{key} has no value."
    if fault["type"] == "tuple_type":
        return f"{key}={node} should be a list: write [{node}]."
    return f"{key}={node}: {fault['msg'].replace('Input', 'it', 1)}."
