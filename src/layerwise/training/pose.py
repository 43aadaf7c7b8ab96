"""Posing the problem: rows onto the device, scaling, targets, and an untrained model of the right shape."""

from dataclasses import replace

import numpy as np
import torch

from layerwise.common.errors import InputError
from layerwise.config.settings import Settings
from layerwise.data.labels import class_numbers, classes_of
from layerwise.data.splitting import hold_out
from layerwise.data.table import Table
from layerwise.nn.devices import check_room
from layerwise.nn.model import Card, Model, Scaler
from layerwise.nn.moments import Moments
from layerwise.nn.network import Architecture
from layerwise.nn.rows import Rows
from layerwise.stages.problem import Problem, Split
from layerwise.training.neighborhoods import local_centroids
from layerwise.tuning.defaults import default_scaling, resolve
from layerwise.tuning.survey import Survey

REACH = {"centroid": 0.45, "neighborhood": 1.0}  # anchors keep at least 1 apart


def pose(settings: Settings, table: Table, validation: Table | None, device: torch.device) -> Problem:
    if settings.distort and table.image_shape is None:
        raise InputError(
            "distort=true needs images: give their height and width as data.image_shape (in Python, image_shape)."
        )
    classes = classes_of(table.labels) if settings.supervised else np.array([])
    if validation is None and settings.needs_validation:
        table, validation = map(table.take, hold_out(table, seed=0, by_class=settings.supervised))

    def unaimed(part: Table) -> Split:
        numbers = torch.from_numpy(class_numbers(part.labels, classes)).to(device) if settings.supervised else None
        return Split(Rows(part.values, device), numbers)

    train = unaimed(table)
    survey = Survey.of(
        train.rows, train.classes, default_scaling(settings), may_whiten=not settings.pretrain.binary_units
    )
    settings = resolve(settings, survey)
    architecture = _architecture(settings, survey)
    batch_size = settings.protocol.finetune.batch_size
    units = sum(architecture.encoder + architecture.decoder)
    check_room(
        device,
        architecture.weights,
        units * (min(batch_size, len(table)) if isinstance(batch_size, int) else len(table)),
    )

    def aimed(split: Split, part: Table) -> Split:
        if settings.target == "centroid":
            return replace(
                split, centroids=Rows(survey.moments.class_means.float(), device), centroid_of_row=split.classes
            )
        if settings.target == "neighborhood":
            scale = torch.ones(split.rows.width) if settings.neighborhood.radius else survey.scaler.spread.cpu()
            centroids = Rows(local_centroids(part, table, scale, settings.neighborhood), device)
            return replace(split, centroids=centroids, centroid_of_row=torch.arange(len(split), device=device))
        return split

    train = aimed(train, table)
    if settings.target == "centroid" and architecture.anchors:
        train = replace(train, offsets=survey.places_within_classes(architecture.encoder[-1]) / 2)
    model = Model(Card(architecture=architecture, target=settings.target, classes=classes.tolist()))
    model.inputs = survey.scaler
    if architecture.output == "linear":
        model.outputs = _output_scaler(survey.scaler, train.centroids if architecture.anchors else None)
    held = aimed(unaimed(validation), validation) if validation else None
    return Problem(settings, model.to(device), train, held, survey.moments, table.image_shape)


def _architecture(settings: Settings, survey: Survey) -> Architecture:
    shape, protocol, features = settings.network, settings.protocol, survey.rows.width
    assert shape.hidden is not None and shape.bottleneck and protocol.activation and protocol.output
    classes, decodes = len(survey.moments.class_sizes), settings.target != "none" or settings.pretrains
    return Architecture(
        encoder=(features, *shape.hidden, shape.bottleneck),
        decoder=(features, *(shape.hidden if shape.decoder is None else shape.decoder[::-1]), shape.bottleneck)
        if decodes
        else (),
        activation=protocol.activation,
        code_activation=protocol.code_activation,
        output=protocol.output,
        tied=protocol.tied,
        whitened=len(survey.scaler.damping),
        shortcut=bool(protocol.shortcut),
        anchors=classes if protocol.anchors else 0,
        reach=REACH.get(settings.target, 0),
        classes=classes if settings.classify else 0,
    )


def _output_scaler(inputs: Scaler, centroids: Rows | None) -> Scaler:
    """The inputs' units; for centroids, magnified until these vary as much as rows do."""
    spread = inputs.spread.double()
    if centroids is not None:
        spread = spread * (Moments.of(centroids).variance / spread.square()).mean().sqrt().clamp(min=1e-3)
    return Scaler.of(inputs.center, spread)
