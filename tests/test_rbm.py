from itertools import product

import pytest
import torch
from training_samples import begun, stages_of, table_of

from layerwise.nn.rbm import RBM

VISIBLE, HIDDEN = (torch.tensor(list(product([0.0, 1.0], repeat=size))) for size in (6, 4))


def random_rbm(scale, **units):
    rbm, generator = RBM(6, 4, **units), torch.Generator().manual_seed(0)
    with torch.no_grad():
        for tensor in *rbm.parameters(), *rbm.buffers():
            tensor.normal_(0, scale, generator=generator)
    return rbm


def free_energy(rbm, visible):
    """-log Σ_h exp(-E(v, h)), up to a constant where the hidden units are Gaussian."""
    inputs = rbm.hidden_input(visible)
    hidden_terms = inputs.square() / 2 if rbm.hidden_units == "linear" else torch.nn.functional.softplus(inputs)
    energy = (inputs - rbm.hidden_bias) @ rbm.hidden_offset - visible @ rbm.visible_bias - hidden_terms.sum(1)
    return energy + visible.square().sum(1) / 2 if rbm.visible_units == "linear" else energy


def test_free_energy_is_exact():
    rbm = random_rbm(1)
    coupling = (VISIBLE - rbm.visible_offset) @ rbm.weight @ (HIDDEN - rbm.hidden_offset).T
    energies = -coupling - (VISIBLE @ rbm.visible_bias)[:, None] - HIDDEN @ rbm.hidden_bias
    torch.testing.assert_close(free_energy(rbm, VISIBLE), -(-energies).logsumexp(1))


@pytest.mark.parametrize(("visible_units", "hidden_units"), list(product(["sigmoid", "linear"], repeat=2)))
def test_contrast_is_the_gradient_of_the_free_energy(visible_units, hidden_units):
    rbm = random_rbm(0.5, visible_units=visible_units, hidden_units=hidden_units)
    data, fantasy = VISIBLE[:20], VISIBLE[30:50]
    expected = torch.autograd.grad((free_energy(rbm, data) - free_energy(rbm, fantasy)).mean(), list(rbm.parameters()))
    rbm.contrast(*[(rows, rbm.hidden_means(rows).detach()) for rows in (data, fantasy)])
    torch.testing.assert_close([parameter.grad for parameter in rbm.parameters()], list(expected))


@pytest.mark.parametrize("options", [{}, {"pretrain__gibbs_steps": 3}, {"pretrain__persistent": True}])
def test_training_raises_the_exact_likelihood(options):
    patterns = torch.tensor([[1.0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 0, 1, 0, 1, 0]]).repeat(20, 1)
    patterns = (patterns - (torch.rand(60, 6, generator=torch.Generator().manual_seed(0)) < 0.08).float()).abs()
    stage = begun(
        stages_of(
            table_of(patterns.numpy()),
            pretrain="rbm",
            protocol="hinton",
            protocol__rbm__optimizer={"momentum": 0.5},
            network__hidden=[4],
            **options,
        )[0]
    )

    def likelihood():
        return (-free_energy(stage.rbm, patterns).mean() - (-free_energy(stage.rbm, VISIBLE)).logsumexp(0)).item()

    before = likelihood()
    for _ in range(1000):
        stage.backward_pass(stage.draw(torch.arange(60)))
        stage.optimizer.step()
    assert likelihood() > before + 0.5


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize(
    ("protocol", "scale"), [("tuned", 1), ("tuned", 50), ("hinton", 1), ("thesis", 50), ("toolbox", 1)]
)
def test_an_unrolled_pair_computes_the_rbms_pass(digits, protocol, scale, depth):
    stage = begun(stages_of(table_of(digits.values * scale), pretrain="rbm", protocol=protocol)[depth - 1])
    with torch.no_grad():
        stage.rbm.hidden_bias.add_(0.3)
        stage.unroll()
        inputs = stage.inputs["training"][slice(50)]
        outputs = stage.decoder(stage.encoder(inputs))
        if depth == 1:
            outputs = stage.model.inputs(stage.model.outputs.restore(outputs))
        expected = stage.rbm.visible_means(stage.rbm.hidden_means(inputs * stage.gain + stage.shift))
    torch.testing.assert_close(outputs * stage.gain + stage.shift, expected, atol=1e-4, rtol=1e-4)
