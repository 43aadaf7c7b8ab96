"""Pairs of the user's own, convolutions, and starting from a trained model."""

import numpy as np
import pytest
import torch
from torch import nn
from training_samples import same_weights, sse, table_of, trained

from layerwise import CentroidClassifier, DeepAutoencoder, load
from layerwise.common.errors import InputError
from layerwise.nn.pairs import Pair
from layerwise.nn.storage import load_model, save_model
from layerwise.training.checkpoint import Checkpoint


class NormalisedPair(Pair):
    def __init__(self, shape, width, dropout=0.2):
        super().__init__()
        features = int(np.prod(shape))
        self.encoder = nn.Sequential(
            nn.Flatten(), nn.Dropout(dropout), nn.Linear(features, width), nn.BatchNorm1d(width)
        )
        self.decoder = nn.Sequential(nn.Linear(width, features), nn.Unflatten(1, shape))
        self.activation = nn.PReLU()


OWN = {"network__pair": {"_target_": "test_transfer.NormalisedPair", "dropout": 0.1}}
CONV = {"network": "conv", "network__hidden": [6, 8]}


def test_an_own_pair_freezes_with_its_statistics(digits):
    before = {}
    trained(
        digits,
        watch=lambda stage: before.setdefault(stage.record.name, stage.model.weights()),
        pretrain="freeze",
        **OWN,
    )
    changed = {name for name, old in before["pretrain_2"].items() if not torch.equal(old, before["pretrain_3"][name])}
    assert {".".join(name.split(".")[1:3]) for name in changed} == {"encoders.1", "decoders.1"}
    assert "network.encoders.1.module.3.running_mean" in changed


def test_the_seed_covers_an_own_pair_through_a_break(digits, tmp_path):
    def interrupt(stage):
        if stage.steps_done == 8:
            raise KeyboardInterrupt

    state = torch.get_rng_state()
    with pytest.raises(KeyboardInterrupt):
        trained(digits, watch=interrupt, checkpoint=Checkpoint.every(0, tmp_path), **OWN)
    resumed = trained(digits, checkpoint=Checkpoint.every(9, tmp_path), **OWN).model.weights()
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(3)
    assert same_weights(resumed, trained(digits, **OWN).model.weights())
    assert not same_weights(resumed, trained(digits, seed=1, **OWN).model.weights())


def test_an_own_pair_loads_only_when_trusted(digits, tmp_path):
    model = trained(digits, **OWN).model
    save_model(model, tmp_path / "model")
    for trusted in [], ["test_trans"]:
        with pytest.raises(InputError, match="--trust test_transfer"):
            load(tmp_path / "model", trusted)
    assert sse(load_model(tmp_path / "model", ["test_transfer"]), digits) == sse(model, digits)


@pytest.mark.parametrize("method", ["freeze", "no_freeze", "stacked", "denoising"])
def test_convolutions_learn_by_each_method(digits, method):
    assert sse(trained(digits, pretrain=method, effort=0.4, **CONV).model, digits) < 0.7 * digits.values.var(0).sum()


def test_convolutions_classify_colour_images_of_odd_sides(digits, tmp_path):
    grey = digits.values.reshape(-1, 8, 8)[:, 1:]
    colour = np.stack([grey, 1 - grey, grey**2], -1).reshape(300, -1)
    model = CentroidClassifier(
        hidden=(8, 16), network="conv", image_shape=(7, 8, 3), distort=True, effort=0.5, random_state=0
    )
    model.fit(colour[:200], digits.labels[:200]).save(tmp_path / "model")
    assert load(tmp_path / "model").score(colour[200:], digits.labels[200:]) > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network__hidden": [4] * 4}, "leave nothing"),
        ({"pretrain": "rbm"}, "dense layers"),
        ({"protocol__tied": True}, "dense"),
    ],
)
def test_what_convolutions_cannot_do_is_refused(digits, options, message):
    with pytest.raises(InputError, match=message):
        trained(digits, **CONV | options)


@pytest.mark.parametrize("scale", [1, 50])
def test_a_warm_start_goes_on_from_the_same_model(digits, scale):
    values = scale * digits.values
    model = DeepAutoencoder(4, hidden=(16,), pretrain="freeze", effort=0.2, warm_start=True, random_state=0).fit(values)
    first = model.transform(values), model.score(values)
    model.set_params(overrides={"protocol.finetune.optimizer.lr": 1e-12}).fit(values)
    np.testing.assert_allclose(model.transform(values), first[0], atol=1e-5)
    assert [stage.name for stage in model.stages_] == ["finetune"]
    assert model.set_params(overrides=None).fit(values).score(values) > first[1]


def test_a_classifier_starts_from_an_autoencoders_layers(digits, tmp_path):
    source, first = trained(digits).model, []
    save_model(source, tmp_path / "model")
    options = {"init_from": tmp_path / "model", "target": "none", "classify": True, "network__hidden": None}
    trained(digits, watch=lambda stage: first.append(stage.model.map(stage.model.encode, digits.values)), **options)
    np.testing.assert_array_equal(first[0], source.map(source.encode, digits.values))
    with pytest.raises(InputError, match=r"hidden=\[5\] differs"):
        trained(digits, **options | {"network__hidden": [5]})
    with pytest.raises(InputError, match="64 features, and these rows have 9"):
        trained(table_of(digits.values[:, :9], digits.labels), **options)


def test_encoder_and_decoder_are_ordinary_modules(digits):
    counts = np.round(16 * digits.values)
    model = DeepAutoencoder(4, hidden=(16,), normalize="log", effort=0.2, random_state=0).fit(counts)
    rows, encoder = torch.tensor(counts, requires_grad=True), model.encoder()
    decoded = model.decoder()(codes := encoder(rows))
    np.testing.assert_allclose(codes.detach(), model.transform(counts), atol=1e-5)
    np.testing.assert_allclose(decoded.detach(), model.inverse_transform(codes.detach()), atol=1e-4)
    assert (decoded - rows).square().mean() < counts.var(0).mean()
    decoded.sum().backward()
    assert rows.grad.any() and next(encoder.parameters()).grad.any()


def test_greedy_supervised_layers_separate_the_classes(digits):
    first, *_ = trained(digits, pretrain="supervised", target="none", classify=True, effort=2).records
    assert first.history["loss"][-1] < 0.5 * first.history["loss"][0]
