"""The options of `data=file`. conf/data/file.yaml explains each."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from layerwise.common.errors import InputError
from layerwise.data.readers.options import Location, Names, listed, needs_path
from layerwise.data.source import Source

Values = Annotated[list[str], BeforeValidator(lambda values: list(map(str, listed(values))))]


class FileSettings(Source):
    path: Location
    test_path: Location | None = None
    label: str | None = None
    outcome: str | None = None
    group: str | None = None
    id: str | None = None
    columns: Names = []  # noqa: RUF012 (pydantic copies defaults)
    drop: Names = []  # noqa: RUF012
    where: dict[str, Values] | None = None
    samples: Location | None = None
    transpose: bool | None = None
    feature_id: str | None = None
    gmt: Location | None = None
    pathway: str | None = None
    log: bool = False
    missing: Literal["drop_rows", "drop_columns"] | None = None
    image_shape: Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=3)] | None = None
    sheet: str | None = None
    layer: str | None = None
    header_row: NonNegativeInt | None = None
    skip_rows: Annotated[list[PositiveInt], BeforeValidator(listed)] = []  # noqa: RUF012
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None

    _has_path = needs_path("data=file needs data.path, such as data.path=cells.csv.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.gmt is None) != (self.pathway is None):
            raise InputError("data.gmt and data.pathway go together: a GMT file, and the name of a gene set in it.")
        if self.label and self.outcome:
            raise InputError("Give data.label for classes or data.outcome for a number to predict, not both.")
        if self.group and self.group in (self.label, self.outcome):
            raise InputError("data.group is the same column as the label, so nothing could be both learnt and tested.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"data.encoding={self.encoding} is not an encoding, such as cp1252 or utf-16.") from None
        if self.test_path and self.test_path.resolve() == self.path.resolve():
            raise InputError("data.test_path is the same file as data.path. Leave it out to have rows held out.")
        return self

    @property
    def roles(self) -> list[str]:
        """The columns that the options name as describing the samples."""
        return [
            name for name in (self.label, self.outcome, self.group, self.id, *(self.where or {})) if name is not None
        ]
