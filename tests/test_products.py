"""Kernels, the preconditioner and the subspace. A CPU without the instructions runs the same kernels, slowly."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import torch
from lightning import Callback
from torch.nn import functional
from training_samples import begun, same_weights, sse, stages_of, table_of, trained

from layerwise.common.errors import InputError
from layerwise.data.mnist import Mnist
from layerwise.nn import kernels
from layerwise.nn.layers import Dense
from layerwise.nn.moments import Moments
from layerwise.nn.objectives import class_loss
from layerwise.nn.preconditioner import Preconditioner
from layerwise.nn.products import Products, frozen, product
from layerwise.nn.refine import refined_codes
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.nn.subspace import Subspace
from layerwise.training.checkpoint import Checkpoint

CPU = torch.device("cpu")
ZEN_4 = {"sse4a", "avx512_f", "avx512_bf16"}
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture
def cpu_with(monkeypatch):
    monkeypatch.setattr("layerwise.nn.products.LARGE", 1)
    return lambda flags: monkeypatch.setattr(kernels, "_cpu_has", flags.__contains__)


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@needs_onednn
@pytest.mark.parametrize(
    ("flags", "exact", "fastest"),
    [
        ({"sse4a"}, "float32", "float32"),
        ({"avx512_f"}, "float32", "float32"),
        ({"avx512_f", "avx512_bf16", "amx_bf16"}, "float32", "bfloat16"),
        (ZEN_4, "oneDNN float32", "bfloat16"),
    ],
    ids=["Zen 3", "Ice Lake", "Sapphire Rapids", "Zen 4"],
)
def test_the_kernel_follows_the_cpu(cpu_with, flags, exact, fastest):
    cpu_with(flags)
    assert (kernels.exact_kernel(CPU), kernels.fastest_kernel(CPU)) == (exact, fastest)
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        assert kernels.fastest_kernel(CPU) == "float32"


@pytest.mark.parametrize(("capability", "fastest"), [((7, 5), "float32"), ((9, 0), "bfloat16")])
def test_a_gpu_rounds_only_on_tensor_cores(monkeypatch, capability, fastest):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    gpu = torch.device("cuda", 0)
    assert (kernels.exact_kernel(gpu), kernels.fastest_kernel(gpu)) == ("float32", fastest)


@needs_onednn
@pytest.mark.parametrize(("kernel", "least", "most"), [("oneDNN float32", 0, 1e-6), ("bfloat16", 1e-3, 1e-2)])
@pytest.mark.parametrize("transposed", [False, True])
def test_products_and_two_derivatives_have_the_kernels_accuracy(kernel, least, most, transposed):
    def results(kind):
        right = random(300, 200, seed=1).T if transposed else random(200, 300, seed=1)
        operands = [each.to(kind).requires_grad_() for each in (random(100, 200), right, random(300, seed=2))]
        outputs = product(*operands)
        slopes = torch.autograd.grad(outputs.square().sum(), operands, retain_graph=True)
        (contraction,) = torch.autograd.grad(outputs.square().sum(), operands[0], create_graph=True)
        return outputs, *slopes, *torch.autograd.grad(contraction.square().sum(), operands[1])

    truths = results(torch.float64)
    with Products(kernel).applied():
        for found, truth in zip(results(torch.float32), truths, strict=True):
            assert found.dtype == torch.float32
            assert least < (found - truth).norm() / truth.norm() < most


@needs_onednn
def test_onednn_takes_operands_of_any_strides():
    kinds = random(40, 40), random(40, 40).T, random(80, 90)[::2, 5:45], random(40).expand(40, 40)
    for left, right in itertools.product(kinds, repeat=2):
        torch.testing.assert_close(kernels.by_onednn(left, right), left @ right, atol=1e-4, rtol=0)


def test_a_kernel_holds_in_its_own_thread_and_block():
    with Products("bfloat16").applied(), ThreadPoolExecutor(1) as pool:
        assert (Products.current().kernel, pool.submit(Products.current).result().kernel) == ("bfloat16", "float32")
    assert Products.current().kernel == "float32"


def test_a_frozen_layer_passes_gradients_on_and_takes_none():
    layer, rows = Dense(3, 2, "linear"), torch.ones(1, 3, requires_grad=True)
    torch.nn.init.ones_(layer.weight)
    with frozen([layer.weight]):
        layer(rows).sum().backward()
    assert (rows.grad.tolist(), layer.weight.grad) == ([[2, 2, 2]], None)


@needs_onednn
@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ({"pretrain": "freeze", "protocol__finetune__precondition": 8}, "bfloat16"),
        ({"pretrain": "rbm"}, "bfloat16"),
        ({"trainer__precision": "32-true"}, "oneDNN float32"),
        ({"protocol": "thesis", "protocol__finetune__epochs": 100}, "oneDNN float32"),
    ],
    ids=["Adam", "RBM", "asked for", "SCG"],
)
def test_faster_kernels_train_as_well_repeat_and_are_recorded(digits, cpu_with, options, kernel):
    options |= {"network__hidden": [48, 24]}
    cpu_with(set())
    plain = trained(digits, **options)
    cpu_with(ZEN_4)
    fast, again = trained(digits, **options), trained(digits, **options)
    assert {record.kernel for record in fast.records} == {kernel}
    assert same_weights(fast.model.weights(), again.model.weights())
    assert sse(fast.model, digits) == pytest.approx(sse(plain.model, digits), rel=0.03)


@needs_onednn
def test_codes_keep_float32s_accuracy(digits, cpu_with):
    model = trained(digits, network__hidden=[48, 24]).model
    encoders = model.encode, lambda rows: refined_codes(model, rows, 3)
    cpu_with(set())
    plain = [model.map(encode, digits.values) for encode in encoders]
    cpu_with(ZEN_4)
    np.testing.assert_allclose([model.map(encode, digits.values) for encode in encoders], plain, atol=1e-4)


def test_the_preconditioner_levels_the_leading_directions_and_leaves_the_rest():
    deviations, preconditioner = torch.tensor([8.0, 4, 2, *[0.5] * 9]), Preconditioner(12, rank=3)
    for step in range(1, 41):
        inputs = random(2000, 12, seed=step) * deviations
        moments = (preconditioner(inputs) * inputs).mean(0)
        preconditioner.refresh(step)
    torch.testing.assert_close(moments, torch.tensor([4.0, 4, 4, *[0.25] * 9]), rtol=0.15, atol=0)


def test_preconditioning_lowers_the_error_of_a_short_training(digits):
    options = {"network__hidden": [128, 64], "effort": 0.2}
    plain, fast = (sse(trained(digits, protocol__finetune__precondition=n, **options).model, digits) for n in (0, 8))
    assert fast < 0.97 * plain


@pytest.mark.parametrize(
    "options",
    [
        {"protocol": "thesis", "protocol__finetune__precondition": 4},
        {"pretrain": "rbm", "protocol__gaussian_rbm__precondition": 4},
    ],
)
def test_preconditioning_is_refused_where_it_cannot_work(digits, options):
    with pytest.raises(InputError, match="precondition"):
        stages_of(digits, **options)


def test_preconditioning_works_under_mixed_precision(digits):
    plain, mixed = (
        sse(trained(digits, protocol__finetune__precondition=4, trainer__precision=precision).model, digits)
        for precision in (None, "bf16-mixed")
    )
    assert mixed == pytest.approx(plain, rel=0.03)


def test_class_loss_is_torchs():
    logits, classes = random(20, 5), torch.arange(20) % 5
    assert class_loss(logits, classes, 0.1) == pytest.approx(
        functional.cross_entropy(logits, classes, label_smoothing=0.1)
    )


def low_rank(count=400):
    """Five strong directions, and a class that shows in one faint feature alone."""
    classes = torch.arange(count) % 2
    values = random(count, 5) @ random(5, 200, seed=1) + 0.05 * random(count, 200, seed=2)
    values[:, 0] = 0.6 * classes - 0.3
    return values, classes


def subspace_of(values, classes, noise):
    moments = Moments.of(Rows(values), classes)
    return Subspace.of(Rows(values), Scaler.of(moments.mean), moments, noise)


def test_a_subspace_holds_the_strong_directions_and_a_faint_class_difference():
    basis = subspace_of(*low_rank(), noise=1).basis
    torch.testing.assert_close(basis.T @ basis, torch.eye(6), atol=1e-3, rtol=0)
    assert basis[0].norm() > 0.98


def test_a_subspace_holds_all_of_a_few_wide_rows_and_is_not_made_of_full_ones():
    values, classes = random(30, 500), torch.arange(30) % 2
    basis, centred = subspace_of(values, classes, noise=9).basis, values - values.mean(0)
    assert basis.shape == (500, 29)
    torch.testing.assert_close(centred @ basis @ basis.T, centred, atol=1e-3, rtol=0)
    assert subspace_of(random(1000, 200), torch.arange(1000) % 2, noise=9) is None


def test_a_subspace_gives_the_same_model_when_resumed_or_watched(tmp_path):
    table, calls = table_of(random(30, 500), np.arange(30) % 2), itertools.count(1)
    options = {"target": "none", "classify": True, "protocol__calibrate": False, "restarts": 3}

    def interrupt(_):
        if next(calls) % 9 == 0:
            raise KeyboardInterrupt

    for _ in range(50):
        with suppress(KeyboardInterrupt):
            resumed = trained(table, watch=interrupt, checkpoint=Checkpoint.every(0, tmp_path), **options)
            break
    for other in trained(table, **options), trained(table, hooks=[Callback()], **options):
        assert same_weights(resumed.model.weights(), other.model.weights())


def test_a_stage_in_a_subspace_hands_back_what_it_learned_and_keeps_the_rest():
    values, classes = random(30, 500), np.arange(30) % 2
    stage = begun(stages_of(table_of(values, classes), target="centroid")[0])
    model, basis = stage.model, stage.problem.subspace.basis
    before = model.network.encoder[0].weight.clone()
    while not stage.record.stop_reason:
        stage.go_on()
    learned = stage.codes(stage.inputs["training"][:])
    stage.end()
    torch.testing.assert_close(model.network.encode(model.inputs(values)), learned, atol=1e-4, rtol=0)
    change = model.network.encoder[0].weight - before
    assert (change - basis @ basis.T @ change).norm() < 1e-3 * change.norm()


def test_a_convolutions_weights_count_once_for_each_place(digits):
    (stage,) = stages_of(digits, network="conv", network__hidden=[3])
    encoder, decoder, code = 16 * 3 + 3, 16 * 3 + 1 + 64, 2 * 48 * 4 + 48 + 4
    assert stage.model.network.products == 4 * 4 * (encoder + decoder) + code


def test_a_large_autoencoder_is_preconditioned_only_in_fine_tuning():
    *growing, final = stages_of(Mnist(chunk=0).load().train, pretrain="freeze", network__hidden=[400], effort=1)
    assert [stage.recipe.precondition for stage in (*growing, final)] == [0, 0, 32]
    assert min(stage.budget.steps for stage in growing) >= 60
