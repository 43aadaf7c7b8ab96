"""Types of options, as lenient as a command line needs."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, model_validator

from layerwise.common.errors import InputError


def listed(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float | Path) else value


def needs_path(complaint: str) -> Any:
    """A validator for the sources that read the user's files."""

    def check(options: Any) -> Any:
        if isinstance(options, dict) and not options.get("path"):
            raise InputError(complaint)
        return options

    return model_validator(mode="before")(staticmethod(check))


Location = Annotated[Path, AfterValidator(Path.expanduser)]
Locations = Annotated[list[Location], BeforeValidator(listed)]
Names = Annotated[list[str], BeforeValidator(listed)]
