import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from training_samples import begun, same_weights, settings_of, sse, stages_of, table_of, trained

from layerwise.common.errors import DivergedError, InputError
from layerwise.common.paths import CONF
from layerwise.training.setup import Setup

METHODS = sorted(file.stem for file in (CONF / "pretrain").glob("*.yaml") if file.stem != "supervised")
ALL = torch.arange(300)


def weights_around_stages(table, **overrides):
    """Each stage's name, and the names of the tensors that it changed."""
    before = {}
    training = trained(
        table, watch=lambda stage: before.setdefault(stage.record.name, stage.model.weights()), **overrides
    )
    after = [*list(before.values())[1:], training.model.weights()]
    return {
        name: {
            key.removeprefix("network.").rsplit(".", 1)[0]
            for key in old
            if "network." in key and not torch.equal(old[key], new[key])
        }
        for (name, old), new in zip(before.items(), after, strict=True)
    }


@pytest.mark.parametrize("target", ["input", "centroid"])
@pytest.mark.parametrize("protocol", ["tuned", "thesis"])
def test_frozen_weights_stay_bit_identical_while_the_new_pair_learns(digits, protocol, target):
    decay = {"protocol__pretrain__optimizer__weight_decay": 0.5} if protocol == "tuned" else {}
    changed = weights_around_stages(
        digits, pretrain="freeze", protocol=protocol, target=target, protocol__anchors=False, effort=0.03, **decay
    )
    for pair in range(3):
        assert changed[f"pretrain_{pair + 1}"] == {f"encoders.{pair}", f"decoders.{pair}"}
    assert len(changed["finetune"]) == 6


def test_no_freeze_and_intermediate_finetuning_train_the_whole_partial_stack(digits):
    two_pairs = {"encoders.0", "decoders.0", "encoders.1", "decoders.1"}
    assert weights_around_stages(digits, pretrain="no_freeze")["pretrain_2"] == two_pairs
    assert (
        weights_around_stages(digits, pretrain="stacked", pretrain__intermediate_finetune=True)["intermediate_2"]
        == two_pairs
    )


def test_the_softmax_stage_trains_only_its_layer(digits):
    changed = weights_around_stages(digits, classify=True, protocol="toolbox")
    assert changed["softmax"] == {"head"}
    assert changed["decoder"] == {"decoders.0", "decoders.1", "decoders.2"}  # their biases, as the weights are tied


def test_frozen_layers_get_no_gradients(digits):
    stage = begun(stages_of(digits, pretrain="freeze")[1])
    stage.backward_pass(stage.draw(ALL))
    assert {id(p) for p in stage.model.parameters() if p.grad is not None} == set(map(id, stage.trained))


@pytest.mark.parametrize("method", ["freeze", "no_freeze", "stacked"])
def test_each_method_reconstructs_what_it_should(digits, method):
    stage = begun(stages_of(digits, pretrain=method, protocol="toolbox")[1])
    encoder, decoder, rows = stage.model.network.encoder, stage.model.network.decoder, torch.from_numpy(digits.values)
    codes = encoder[0](rows)
    inner = decoder[1](encoder[1](codes))
    expected = inner - codes if method == "stacked" else decoder[0](inner) - rows
    assert stage.loss(stage.draw(ALL)).item() == pytest.approx(expected.square().sum(1).mean().item(), rel=1e-5)


@pytest.mark.parametrize("depth", [1, 2])
def test_denoising_corrupts_afresh_and_keeps_its_targets_clean(digits, depth):
    stage = begun(stages_of(digits, pretrain="denoising", protocol="toolbox")[depth - 1])
    clean, first, second = stage.inputs["training"][ALL], stage.draw(ALL), stage.draw(ALL)
    assert torch.equal(first.targets, clean)
    assert ((first.inputs == clean) | (first.inputs == 0)).all()
    assert (first.inputs == 0)[clean != 0].float().mean().item() == pytest.approx(0.5, abs=0.03)
    assert not torch.equal(first.inputs, second.inputs)


def test_gaussian_corruption_has_the_level_asked_for(digits):
    batch = begun(stages_of(digits, pretrain="denoising", protocol="toolbox", pretrain__corruption="gaussian")[0]).draw(
        ALL
    )
    assert (batch.inputs - batch.targets).std().item() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_images_and_real_valued_data(digits, method):
    for table in digits, table_of(digits.values * 4000 - 900):
        error = sse(trained(table, pretrain=method, effort=1).model, table)
        assert error < 0.6 * table.values.var(0).sum()


@pytest.mark.parametrize("protocol", ["thesis", "toolbox", "hinton"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_lowers_its_loss_under_each_published_protocol(digits, method, protocol):
    losses = (
        trained(
            digits,
            pretrain=method,
            protocol=protocol,
            effort=0.01 if protocol == "thesis" else 0.05,
            protocol__finetune__epochs=2500 if protocol == "thesis" else 400,
        )
        .records[-1]
        .history["loss"]
    )
    assert losses[-1] < losses[0]


def test_every_method_starts_from_the_same_weights(digits):
    first, *others = (stages_of(digits, pretrain=method)[0].model.weights() for method in METHODS)
    assert all(same_weights(first, other) for other in others)


@pytest.mark.parametrize("target", ["input", "centroid"])
def test_neither_the_method_nor_the_effort_changes_another_setting(digits, target):
    table = table_of(50 * digits.values, digits.labels)
    resolved = [
        Setup.of(settings_of(target=target, network__hidden=None, **changed), table, None, torch.device("cpu")).settings
        for changed in [*({"pretrain": method} for method in METHODS), {"effort": 0.01}, {"effort": 1000}]
    ]
    assert all(
        (each.protocol, each.network.hidden) == (resolved[0].protocol, resolved[0].network.hidden) for each in resolved
    )


@pytest.mark.parametrize("method", ["freeze", "rbm_grow"])
def test_an_equal_budget_costs_what_no_pretraining_does(digits, method):
    def cost(**overrides):
        return sum(stage.operations for stage in stages_of(digits, effort=3, **overrides))

    assert cost(pretrain=method) > 1.05 * cost()
    assert cost(pretrain=method, budget="equal") == pytest.approx(cost(), rel=0.01)


def test_the_frozen_cache_changes_nothing(digits, monkeypatch):
    cached = trained(digits, pretrain="freeze", effort=1).snapshots["pretrain"]
    monkeypatch.setattr("layerwise.stages.inputs.Inputs._fits", lambda *_: False)
    torch.testing.assert_close(
        trained(digits, pretrain="freeze", effort=1).snapshots["pretrain"], cached, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("method", ["stacked", "rbm", "freeze"])
def test_tied_weights_stay_tied(digits, method):
    network = trained(digits, pretrain=method, protocol__tied=True).model.network
    assert all(torch.equal(up.matrix, down.matrix.T) for up, down in zip(network.encoder, network.decoder, strict=True))


@pytest.mark.parametrize("method", ["stacked", "rbm"])
def test_sparsity_quietens_the_first_layer(digits, method):
    def activity(sparsity):
        model = trained(digits, pretrain=method, protocol="toolbox", effort=1, pretrain__sparsity=sparsity).model_after(
            "pretrain"
        )
        return model.network.encoder[0](torch.from_numpy(digits.values)).mean().item()

    assert activity(0.5) < 0.5 * activity(0)


def test_a_linear_autoencoder_reaches_pca(digits):
    linear = {
        "protocol__activation": "linear",
        "protocol__code_activation": "linear",
        "protocol__finetune__patience": None,
    }
    model = trained(digits, protocol="thesis", network__hidden=[], **linear).model
    pca = PCA(4).fit(digits.values)
    best = np.square(pca.inverse_transform(pca.transform(digits.values)) - digits.values).sum(1).mean()
    assert sse(model, digits) == pytest.approx(best, rel=2e-3)


@pytest.mark.parametrize("optimizer", ["SGD", "RMSprop", "Adagrad", "LBFGS", "NAdam"])
def test_any_torch_optimizer_can_be_named(digits, optimizer):
    named = {"_target_": f"torch.optim.{optimizer}", "lr": 0.01}
    losses = trained(digits, protocol__finetune__optimizer=named, effort=0.08).records[-1].history["loss"]
    assert losses[-1] < losses[0]


def test_a_diverging_stage_fails_by_name(digits):
    with pytest.raises(DivergedError, match="pretrain_1"):
        trained(
            table_of(digits.values * 9),
            pretrain="freeze",
            effort=1,
            protocol__pretrain__optimizer={"_target_": "torch.optim.SGD", "lr": 1e9},
        )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"protocol__loss": "cross_entropy"}, r"cross_entropy.*\[0, 1\].* 0 to 16"),
        ({"protocol": "toolbox", "pretrain": "rbm"}, r"sigmoid.*binary units.*\[0, 1\]"),
        ({"pretrain": "freez"}, "freez is unknown. Choose from: denoising, freeze"),
        (
            {"pretrain": "denoising", "pretrain__corruption": "salt"},
            "pretrain.corruption=salt.*'masking' or 'gaussian'",
        ),
        ({"network__bottleneck": 0}, "network.bottleneck=0"),
        ({"network__hidden": [99_999, 99_999, 99_999]}, "needs about .* GB"),
        ({"network__decoder": [5], "pretrain": "freeze"}, "mirrors"),
        ({"target": "none"}, "classify=true"),
        ({"target": "centroid"}, "need labels"),
        ({"distort": True}, "needs images"),
        ({"protocol__finetune__optimizer___target_": "torch.optim.Adamm"}, "Adamm cannot be imported"),
        ({"protocol__finetune__optimizer__rate": 1}, "has no option rate"),
    ],
)
def test_bad_settings_are_refused_by_name_before_training(digits, overrides, message):
    with pytest.raises(InputError, match=message):
        trained(table_of(digits.values * 16), watch=lambda _: pytest.fail("training began"), **overrides)
