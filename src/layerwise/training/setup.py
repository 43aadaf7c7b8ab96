"""From settings and tables to a problem: preprocessing, rows on the device, scaling, targets and the model's shape."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from layerwise.common.errors import InputError
from layerwise.config.settings import ResolvedSettings, Settings
from layerwise.data.splitting import hold_out
from layerwise.data.table import Table
from layerwise.nn.devices import check_room
from layerwise.nn.model import Model, ModelInfo
from layerwise.nn.moments import Moments
from layerwise.nn.network import Architecture
from layerwise.nn.preprocessing import Preprocessing
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.nn.split import Split
from layerwise.stages.problem import Problem
from layerwise.targets.base import Target
from layerwise.training.defaults import resolve
from layerwise.training.transfer import like_source
from layerwise.tuning.profile import Profile


@dataclass(frozen=True)
class Setup:
    """What all the restarts of a training share."""

    settings: ResolvedSettings
    target: Target
    info: ModelInfo
    preprocessing: Preprocessing
    profile: Profile
    train: Split
    validation: Split | None
    source: Model | None  # whose weights it starts from

    @classmethod
    def of(
        cls,
        settings: Settings,
        table: Table,
        validation: Table | None,
        device: torch.device,
        source: Model | None = None,
    ) -> "Setup":
        if settings.distort and table.image_shape is None:
            raise InputError(
                "distort=true needs images: give their height and width as data.image_shape (in Python, image_shape)."
            )
        if source:
            settings = like_source(settings, source, table)
        normalize = settings.normalize or ("counts" if table.counts else "none")
        settings = settings.model_copy(update={"normalize": normalize})
        target = build_target(settings)
        classes = target.classes(table)
        if validation is None and settings.needs_validation:
            table, validation = map(table.take, hold_out(table, seed=0, by_class=settings.supervised))
        preprocessing = source.preprocessing if source else Preprocessing.fit(table.values, normalize)
        table = replace(table, values=preprocessing.apply_to(table.values))

        train = split_of(table, target, classes, device)
        scaling = source.inputs.to(device) if source else settings.protocol.scaling or target.scaling
        profile = Profile.of(train.rows, train.classes, scaling)
        resolved = resolve(settings, target, profile)
        architecture = _architecture(resolved, target, profile, table)
        batch_size = resolved.protocol.finetune.batch_size
        batch_size = len(table) if batch_size == "all" else min(batch_size, len(table))
        check_room(device, architecture.weights, batch_size * sum(architecture.encoder + architecture.decoder))

        held = None
        if validation:
            validation = replace(validation, values=preprocessing.apply_to(validation.values))
            held = target.prepare(split_of(validation, target, classes, device), validation, table, profile)
        info = ModelInfo(
            architecture=architecture,
            normalize=normalize,
            target=settings.target.name,
            decodes_to=settings.target.decodes_to,
            classes=classes.tolist(),
        )
        return cls(
            resolved, target, info, preprocessing, profile, target.prepare(train, table, table, profile), held, source
        )

    def problem(self) -> Problem:
        """With a new, untrained model."""
        settings, architecture, model = self.settings, self.info.architecture, Model(self.info.model_copy())
        model.preprocessing, model.inputs = self.preprocessing, self.profile.scaler
        if architecture.output == "linear":
            model.outputs = _output_scaler(model.inputs, self.train.centroids if architecture.anchors else None)
        return Problem(
            model=model.to(self.train.rows.device),
            target=self.target,
            protocol=settings.protocol,
            train=self.train,
            validation=self.validation,
            moments=self.profile.moments,
            effort=settings.effort,
            sparsity=settings.pretrain.sparsity,
            distort=settings.distort,
        )


def build_target(settings: Settings) -> Target:
    target = settings.target.build(settings)
    if not isinstance(target, Target):
        raise InputError(f"{settings.target.path} is not a layerwise.targets.base.Target.")
    return target


def split_of(table: Table, target: Target, classes: np.ndarray, device: torch.device) -> Split:
    """Of a table whose values are preprocessed."""
    numbers = target.class_numbers(table, classes)
    return Split(Rows(table.values, device), None if numbers is None else torch.from_numpy(numbers).to(device))


def _architecture(settings: ResolvedSettings, target: Target, profile: Profile, table: Table) -> Architecture:
    shape, protocol, features = settings.network, settings.protocol, profile.rows.width
    classes, mirrored = len(profile.moments.class_sizes), shape.hidden if shape.decoder is None else shape.decoder[::-1]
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
        anchors=classes if protocol.anchors else 0,
        reach=target.reach,
        classes=classes if settings.classify else 0,
    )


def _output_scaler(inputs: Scaler, centroids: Rows | None) -> Scaler:
    """The inputs' units; for centroids, magnified until these vary as much as rows do."""
    spread = inputs.spread.double()
    if centroids is not None:
        spread = spread * (Moments.of(centroids).variance / spread.square()).mean().sqrt().clamp(min=1e-3)
    return Scaler.of(inputs.center, spread)
