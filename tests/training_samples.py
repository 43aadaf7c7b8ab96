"""Small problems, and ways to look inside their training."""

from dataclasses import replace

import numpy as np
import torch
from lightning import Callback

from layerwise.config.compose import compose
from layerwise.data.table import Table
from layerwise.nn.split import HeldOut
from layerwise.training.fit import prepare, train
from layerwise.training.setup import Setup
from layerwise.training.trainer import Hooks, StageTrainer

SMALL = {"network.hidden": [24, 12], "network.bottleneck": 4, "effort": 0.1, "device": "cpu"}


class Watch(Callback):
    """Calls a function with the stage, before it trains and after each `training_step`."""

    def __init__(self, function):
        self.function = function

    def on_train_start(self, trainer, stage):
        self.function(stage)

    def on_train_batch_end(self, trainer, stage, *_):
        self.function(stage)


def settings_of(**overrides):
    """A double underscore stands for a dot."""
    return compose(SMALL | {key.replace("___", "._").replace("__", "."): value for key, value in overrides.items()})


def trained(table, validation=None, watch=None, checkpoint=None, hooks=(), **overrides):
    hooks = Hooks(callbacks=hooks, monitors=[Watch(watch)] if watch else [])
    return train(settings_of(**overrides), table, validation, hooks, checkpoint)


def stages_of(table, **overrides):
    settings = settings_of(**overrides)
    nothing_held_out = HeldOut(torch.zeros(0).long(), torch.zeros(0, 10))
    setup = replace(Setup.of(settings, table, None, torch.device("cpu")), held_out=nothing_held_out)
    return prepare(setup, StageTrainer(settings.trainer, Hooks())).stages


def begun(stage):
    stage.begin(torch.Generator().manual_seed(0))
    return stage


def table_of(values, labels=None, groups=None):
    return Table(values=np.float32(values), features=[], ids=np.arange(len(values)), labels=labels, groups=groups)


def sse(model, table):
    return model.map(model.row_errors, table.values).mean()


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
