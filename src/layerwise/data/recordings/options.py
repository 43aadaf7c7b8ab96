"""How recordings are to be read. conf/data/eeg.yaml explains each option."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, field_validator

from layerwise.common.errors import InputError
from layerwise.common.schema import Schema
from layerwise.data.readers.options import Locations, Names, needs_path


class Options(Schema):
    path: Locations
    test_path: Locations = []  # noqa: RUF012 (pydantic copies defaults)
    channels: Names = []  # noqa: RUF012
    window: PositiveFloat
    duration: PositiveFloat | None = None
    label: dict[str, dict[str, str]] | None = None  # part of a file's name → annotation → class
    group: Literal["trial", "file", "subject"] | None = None
    features: Literal["power", "samples"] | None = None
    band: tuple[NonNegativeFloat, PositiveFloat] | None = None
    bits: Literal[16, 32] | None = None

    _has_path = needs_path("data=eeg needs data.path: a recording, a list of them, a folder or a pattern.")

    @field_validator("label", mode="before")
    @classmethod
    def _by_file(cls, label: Any) -> Any:
        if label is None:
            return None
        if not isinstance(label, dict) or not label:
            raise InputError("data.label maps annotations to classes, as in data.label='{T1:left,T2:right}'.")
        return label if any(isinstance(value, dict) for value in label.values()) else {"*": label}

    @field_validator("band")
    @classmethod
    def _rises(cls, band: tuple[float, float] | None) -> tuple[float, float] | None:
        if band and band[0] >= band[1]:
            raise InputError("data.band is the lowest and then the highest frequency to keep, as in data.band=[7,30].")
        return band
