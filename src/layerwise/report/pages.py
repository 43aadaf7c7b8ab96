"""Filling the templates. A page holds its own pictures and scripts, so it can be mailed or opened offline."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from layerwise.common.files import write_text
from layerwise.report.escape import markdown_text

PAGE = "report.html"


def render(template: str, path: Path, **context: Any) -> Path:
    environment = Environment(
        loader=PackageLoader("layerwise.report"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"data_url": _data_url, "markdown": markdown_text}
    write_text(path, environment.get_template(template).render(context))
    return path


def _data_url(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
