"""Types of options, as lenient as a command line needs."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator


def _listed(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float | Path) else value


Location = Annotated[Path, AfterValidator(Path.expanduser)]
Locations = Annotated[list[Location], BeforeValidator(_listed)]
Names = Annotated[list[str], BeforeValidator(_listed)]
