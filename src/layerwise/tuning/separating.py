"""The network and recipe that tell classes apart."""

from typing import Any

from layerwise.tuning.profile import Profile
from layerwise.tuning.rules import adam, affordable_width, batch_size_for


def separating_shape(profile: Profile, *, classify: bool) -> dict[str, Any]:
    rows, features, classes = len(profile.rows), profile.rows.width, len(profile.moments.class_sizes)
    usual = 64 if rows < 200 < features else 128 if rows < 200 else 256 if rows < 160_000 else 512
    first = min(affordable_width(features), usual)
    return {"hidden": [first, max(64, first // 2)], "bottleneck": max(2, min(classes, 32)) if classify else 2}


def separating_recipe(profile: Profile, *, classify: bool) -> dict[str, Any]:
    rows, features = len(profile.rows), profile.rows.width
    # A small network's step costs little more for twice the rows, and can then be twice as long.
    usual = batch_size_for(rows, 128)
    batch_size = max(usual, 256) if rows > 1000 else usual
    fewest_steps = min(200, max(60, 0.6 * rows))  # a few rows are learned as well in fewer, longer steps
    stride = batch_size / usual * 200 / fewest_steps
    epochs = max(min(26, 40 * (10_000 / rows) ** 0.55), fewest_steps * batch_size / rows)
    plenty = min(5, max(1, rows / 10_000))
    if not classify:  # a picture gains little from small batches, or from the last passes over many rows
        batch_size, epochs = max(batch_size, min(400, rows // 20)), epochs * (1 - 0.09 * (plenty - 1))
    rate, preconditioned = min(1e-2, 0.1 / features**0.5), rows >= 20_000  # fewer rows generalise worse for it
    return {
        "epochs": 0.7 * epochs if preconditioned else epochs,
        "precondition": 16 * preconditioned,
        "batch_size": batch_size,
        "optimizer": adam(rate * stride, 0.1),
        # Many rows need less noise, and can bear a harder push.
        "noise": 0.05 * profile.margin / plenty**0.5,
        "adversarial": 0.06 * plenty**0.33 * profile.margin / features**0.5,
    }
