"""Small problems, and ways to look inside their training."""

import numpy as np
import torch

from layerwise.config.presets import compose
from layerwise.data.table import Table
from layerwise.training.fit import train
from layerwise.training.plan import plan
from layerwise.training.pose import pose
from layerwise.training.start import initialise

SMALL = {"network.hidden": [24, 12], "network.bottleneck": 4, "effort": 0.1, "device": "cpu"}


def settings_of(**overrides):
    """A double underscore stands for a dot."""
    return compose(SMALL | {key.replace("__", "."): value for key, value in overrides.items()})


def trained(table, validation=None, watchers=(), checkpoint=None, **overrides):
    return train(settings_of(**overrides), table, validation, watchers, checkpoint)


def stages_of(table, **overrides):
    problem = pose(settings_of(**overrides), table, None, torch.device("cpu"))
    initialise(problem, np.random.SeedSequence(0))
    return plan(problem)


def begun(stage):
    stage.begin(torch.Generator().manual_seed(0))
    return stage


def table_of(values, labels=None, groups=None):
    return Table(values=np.float32(values), features=[], ids=np.arange(len(values)), labels=labels, groups=groups)


def sse(model, table):
    return model.rows(table.values).map(model.row_errors).mean().item()


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
