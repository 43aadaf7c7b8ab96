"""Colours and shapes that the figures and the pages share. No meaning rests on colour alone."""

import re

from layerwise.common.results import Views

# Petroff's ten colours, chosen to stay apart under the common forms of colour blindness.
# They are ordered so that two which share a shape are far apart.
COLOURS = ["#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2", "#a96b59", "#717581", "#92dadd", "#b9ac70", "#e76300"]
SHAPES = {"circle": "o", "square": "s", "diamond": "D", "cross": "P", "x": "X"}  # Plotly's name: Matplotlib's
RAMP = ["#440154", "#3b528b", "#21918c", "#5ec962", "#e5d419"]
WHEEL = ["#2b1a5e", "#3f90da", "#a9c9b8", "#ffa90e", "#bd1f01", "#2b1a5e"]
INK, GREY, RULE = "#1c2330", "#667085", "#d9dee6"


def style_of(index: int) -> tuple[str, str]:
    """A colour and a shape. The first fifty pairs all differ."""
    lap, position = divmod(index, len(COLOURS))
    return COLOURS[position], list(SHAPES)[(position + lap) % len(SHAPES)]


def colour_scale(factor: str, values: list[float]) -> list[str]:
    """An angle that goes all the way round ends in the colour that it began with."""
    return WHEEL if factor.endswith("(degrees)") and max(values) - min(values) > 330 else RAMP


def classes_of(views: Views) -> list[str]:
    """The labels in the order in which they take their styles, with 2 before 10."""
    sides = (points for view in views.models + views.baselines for points in (view.train, view.held_out))
    labels = sorted({label for points in sides for label in points.labels or []})
    return sorted(labels, key=lambda label: re.sub(r"\d+", lambda digits: digits[0].zfill(20), label))
