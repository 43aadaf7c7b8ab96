"""Starting from a trained model: `init_from` and `warm_start`."""

import copy
import zlib

import torch

from layerwise.common.errors import InputError
from layerwise.config.settings import Settings
from layerwise.data.table import Table
from layerwise.nn.layers import Layer
from layerwise.nn.model import Model
from layerwise.nn.rows import Rows
from layerwise.nn.storage import load_model

DIGESTS = 256


def source_of(settings: Settings) -> Model | None:
    pair = settings.network.pair  # which the user trusts, having named it
    return load_model(settings.init_from, trusted=[*pair.paths()] if pair else []) if settings.init_from else None


def like_source(settings: Settings, source: Model, table: Table) -> Settings:
    """The settings, with the source's preprocessing, hidden layers and units, which they may not contradict."""
    info, plan, values = source.info, source.info.architecture, settings.plain()
    width = table.values.shape[1]
    if info.n_features != width or (table.features and info.features not in (None, table.features)):
        raise InputError(
            f"The model to start from has {info.n_features:,} features, and these rows have {width:,}: "
            "both need the same ones, in the same order."
        )
    if settings.select not in (None, len(source.preprocessing.panel)):
        raise InputError(f"select={settings.select} would change the features of the model to start from.")
    network, protocol = values["network"], values["protocol"]
    for group, key, value in (
        (values, "normalize", info.normalize),
        (network, "hidden", list(plan.encoder[1:-1])),
        (network, "pair", plan.pair and plan.pair.plain()),
        (protocol, "activation", plan.activation),
    ):
        if group[key] not in (None, value):
            raise InputError(
                f"{key}={group[key]} differs from that of the model to start from: set it to {value}, or null."
            )
        group[key] = value
    if info.decodes_to == settings.target.decodes_to:  # so it may go on with the same code
        network["bottleneck"] = network["bottleneck"] or source.code_width
    return Settings.parse(values)


@torch.no_grad()
def take_weights(model: Model, source: Model) -> bool:
    """Copy each layer that does the same work in both. Return whether the decoder is among them."""
    ours, theirs = model.network, source.network
    plans = [
        each.info.architecture.model_dump(exclude={"classes", "calibrated", "image_shape"}) for each in (model, source)
    ]
    same_classes = model.info.classes == source.info.classes
    same_target = model.info.decodes_to == source.info.decodes_to and (same_classes or model.info.reconstructs)
    whole = same_target and plans[0] == plans[1]
    has_codes = all(len(each.encoder) == each.depth and not each.shortcut for each in (ours, theirs))
    same_code = has_codes and _plain_twins(ours.encoder[-1], theirs.encoder[-1])
    depth = ours.depth if whole or same_code else ours.depth - 1
    ours.encoders[:depth].load_state_dict(theirs.encoders[:depth].state_dict())
    if whole:
        ours.decoders.load_state_dict(theirs.decoders.state_dict())
        ours.shortcut, model.outputs = copy.deepcopy(theirs.shortcut), source.outputs
        ours.readout = copy.deepcopy(theirs.readout)
        ours.head = copy.deepcopy(theirs.head) if ours.head and theirs.head and same_classes else ours.head
        model.to(model.device)
    return whole


def row_digests(table: Table) -> list[int]:
    """Of a sample of the rows."""
    rows = Rows(table.values)
    return _digests(rows[rows.sample(DIGESTS)])


def check_unseen(source: Model, settings: Settings, train: Table, held_out: Table) -> None:
    """A source that has learned the answers of the held-out rows would flatter the run."""
    if not (source.info.classes or settings.reconstructs):
        return
    seen = set(source.info.row_digests)
    for table, keep in (held_out, seen.intersection_update), (train, seen.difference_update):
        rows = Rows(table.values)
        if seen:
            keep({digest for block in rows.blocks() for digest in _digests(rows[block])})
    if seen:
        raise InputError(
            f"The model in init_from={settings.init_from} has trained on rows that this run would hold out. Give "
            "data.test_path, or train both with folds=1 and the same data.split_seed."
        )


def _plain_twins(layer: Layer, other: Layer) -> bool:
    shapes = [{name: tensor.shape for name, tensor in each.state_dict().items()} for each in (layer, other)]
    return shapes[0] == shapes[1] and shapes[0].keys() == {"weight", "bias"}


def _digests(rows: torch.Tensor) -> list[int]:
    return [zlib.crc32(row) << 20 ^ zlib.adler32(row) for row in rows.float().contiguous().numpy()]
