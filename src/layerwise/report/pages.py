"""Filling the templates. A page holds its own pictures, and works offline."""

import base64
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from layerwise.common.files import write_text
from layerwise.report.escape import markdown_text

PAGE = "report.html"
PLOTLY = "plotly.min.js"  # the copy that a sweep's runs share

_ENVIRONMENT = Environment(
    loader=PackageLoader("layerwise.report"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters |= {"base64": lambda path: base64.b64encode(path.read_bytes()).decode(), "markdown": markdown_text}


def render(template: str, path: Path, **context: Any) -> Path:
    write_text(path, _ENVIRONMENT.get_template(template).render(context))
    return path


def link(folder: Path, target: Path) -> str:
    """The address of `target`, for a page in `folder`."""
    return quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))
