"""From settings and tables to a problem: preprocessing, rows on the device, scaling, targets and the model's shape."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.config.settings import ResolvedSettings, Settings
from layerwise.data.splitting import hold_out
from layerwise.data.table import Table
from layerwise.nn.bounds import tamed, wild_cells
from layerwise.nn.devices import check_room, threads_for
from layerwise.nn.discriminant import Discriminant
from layerwise.nn.model import Model, ModelInfo
from layerwise.nn.moments import Moments
from layerwise.nn.network import Architecture
from layerwise.nn.preprocessing import Preprocessing
from layerwise.nn.regression import Regression
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.nn.split import HeldOut, Split
from layerwise.nn.stack import Stack
from layerwise.nn.subspace import Subspace
from layerwise.stages.problem import Problem
from layerwise.targets.base import Target
from layerwise.training.defaults import resolve
from layerwise.training.preparation import fit_preprocessing, odds_of, preprocessed, row_weights
from layerwise.training.transfer import like_source
from layerwise.tuning.profile import Profile


@dataclass(frozen=True)
class Setup:
    """What all the restarts of a training share."""

    asked: Settings
    settings: ResolvedSettings
    target: Target
    info: ModelInfo
    preprocessing: Preprocessing
    profile: Profile
    table: Table  # of `train`, as it was given
    train: Split
    unlabelled: Split | None  # `train` and the rows without a label, where there are any
    validation: Split | None
    given_validation: Table | None
    weights: Tensor  # of the training rows
    source: Model | None  # whose weights it starts from
    regression: Regression | None
    discriminant: Discriminant
    subspace: Subspace | None
    stack: Stack | None = None
    held_out: HeldOut | None = None

    @classmethod
    def of(
        cls,
        settings: Settings,
        table: Table,
        validation: Table | None,
        device: torch.device,
        source: Model | None = None,
        *,
        pseudo_labelled: bool = False,
        classes: np.ndarray | None = None,
    ) -> "Setup":
        if settings.distort and table.image_shape is None:
            raise InputError(
                "distort=true needs images: give their height and width as data.image_shape (in Python, image_shape)."
            )
        settings = like_source(settings, source, table) if source else settings
        settings = settings.model_copy(
            update={"normalize": settings.normalize or ("counts" if table.counts else "none")}
        )
        target, given_validation = build_target(settings), validation
        classes = target.classes(table) if classes is None else classes
        table = target.with_labels(table, classes)
        if validation is None and settings.needs_validation:
            table, validation = map(table.take, hold_out(table, seed=0, by_class=settings.supervised))
        everything, unlabelled = table, None
        preprocessing = source.preprocessing if source else fit_preprocessing(settings, table, target, classes)
        if settings.supervised and not (pseudo_labelled or table.labelled.all()):
            table = table.take(np.flatnonzero(table.labelled))
            unlabelled = preprocessed(everything, preprocessing, target, None, device)[1]

        prepared, train = preprocessed(table, preprocessing, target, classes, device)
        scaling = source.inputs.to(device) if source else settings.protocol.scaling or target.scaling
        if scaling == "shared":  # under which one wild cell would set the unit of all
            train = replace(train, rows=tamed(train.rows, wild_cells(train.rows)))
        with threads_for(len(train) ** 2 * train.rows.width):  # the profile compares rows with each other
            profile = Profile.of(train.rows, train.classes, scaling, settings.effort)
            resolved = resolve(settings, target, profile, len(everything))
        architecture = _architecture(resolved, profile, prepared)
        batch_size = resolved.protocol.finetune.batch_size
        batch_size = len(table) if batch_size == "all" else min(batch_size, len(table))
        check_room(device, architecture.weights, batch_size * sum(architecture.encoder + architecture.decoder))

        held = None
        if validation:
            validation, held = preprocessed(validation, preprocessing, target, classes, device)
            held = target.prepare(held, validation, prepared, profile)
        weights = row_weights(settings, table, train, classes)
        discriminant, subspace = Discriminant(), None
        with threads_for(len(train) ** 2 * train.rows.width):
            if architecture.calibrated and train.classes is not None:
                discriminant = Discriminant.fit(train.rows, profile.scaler, train.classes, weights)
            if architecture.classes:
                subspace = _subspace(resolved, profile)
        return cls(
            asked=settings,
            settings=resolved,
            target=target,
            info=ModelInfo(
                architecture=architecture,
                n_features=table.values.shape[1],
                normalize=resolved.normalize,
                spatial=preprocessing.filters is not None,
                target=settings.target.name,
                decodes_to=settings.target.decodes_to,
                classes=classes.tolist(),
                classifies=settings.classify,
                regresses=settings.regresses,
            ),
            preprocessing=preprocessing,
            profile=profile,
            table=table,
            train=replace(
                target.prepare(train, prepared, prepared, profile),
                odds=odds_of(weights, train, architecture.calibrated),
            ),
            unlabelled=unlabelled,
            validation=held,
            given_validation=given_validation,
            weights=weights,
            source=source,
            regression=_regression(train, profile, weights, resolved.network.bottleneck),
            discriminant=discriminant,
            subspace=subspace,
        )

    def inner(self, known: Table, effort: float) -> "Setup":
        """The same on some of its rows. A source that has learned labels may know those of the others."""
        source = self.source if self.source and not self.source.info.classes else None
        settings = self.asked.model_copy(update={"effort": effort * self.asked.effort})
        device, classes = self.train.rows.device, np.array(self.info.classes)
        return Setup.of(settings, known, self.given_validation, device, source, pseudo_labelled=True, classes=classes)

    def problem(self) -> Problem:
        """With a new, untrained model."""
        settings, architecture, model = self.settings, self.info.architecture, Model(self.info.model_copy())
        model.preprocessing, model.inputs = self.preprocessing, self.profile.scaler
        model.regression = self.regression
        if architecture.output == "linear":
            model.outputs = _output_scaler(model.inputs, self.train.centroids if architecture.laid_out else None)
        if architecture.calibrated:
            model.discriminant, model.stack = self.discriminant, self.stack or Stack.of_first(architecture.classes, 2)
        return Problem(
            model=model.to(self.train.rows.device),
            target=self.target,
            protocol=settings.protocol,
            train=self.train,
            unlabelled=self.unlabelled,
            validation=self.validation,
            held_out=self.held_out,
            moments=self.profile.moments,
            subspace=self.subspace,
            effort=settings.effort,
            sparsity=settings.pretrain.sparsity,
            distort=settings.distort,
        )


def build_target(settings: Settings) -> Target:
    target = settings.target.build(settings)
    if not isinstance(target, Target):
        raise InputError(f"{settings.target.path} is not a layerwise.targets.base.Target.")
    return target


def _architecture(settings: ResolvedSettings, profile: Profile, table: Table) -> Architecture:
    shape, protocol, features = settings.network, settings.protocol, profile.rows.width
    classes, mirrored = len(profile.moments.class_sizes), shape.hidden if shape.decoder is None else shape.decoder[::-1]
    classifies = settings.classify or protocol.anchors
    return Architecture(
        encoder=(features, *shape.hidden, shape.bottleneck),
        decoder=(features, *mirrored, shape.bottleneck) if settings.decodes or settings.pretrains else (),
        pair=shape.pair,
        image_shape=table.image_shape,
        activation=protocol.activation,
        code_activation=protocol.code_activation,
        output=protocol.output,
        tied=protocol.tied,
        shortcut=protocol.shortcut,
        classes=classes if classifies else 0,
        calibrated=classifies and protocol.calibrate,
        laid_out=protocol.anchors,
        readout=settings.regresses,
    )


def _subspace(settings: ResolvedSettings, profile: Profile) -> Subspace | None:
    protocol = settings.protocol
    recipes = [protocol.finetune] * protocol.anchors + [protocol.classifier] * settings.classify
    needs_features = (
        settings.distort or settings.network.pair or protocol.shortcut or any(each.mask for each in recipes)
    )
    if needs_features or not (protocol.subspace and settings.network.hidden):
        return None
    return Subspace.of(profile.rows, profile.scaler, profile.moments, min(each.noise for each in recipes))


def _regression(train: Split, profile: Profile, weights: Tensor, width: int) -> Regression | None:
    if train.outcome is None:
        return None
    with threads_for(len(train) ** 2 * train.rows.width):
        return Regression.fit(train.rows, profile.scaler, train.outcome, weights, width)


def _output_scaler(inputs: Scaler, centroids: Rows | None) -> Scaler:
    """The inputs' units; for centroids, magnified until these vary as much as rows do."""
    spread = inputs.spread.double()
    if centroids is not None:
        spread = spread * (Moments.of(centroids).variance / spread.square()).mean().sqrt().clamp(min=1e-3)
    return Scaler.of(inputs.center, spread)
