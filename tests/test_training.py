"""Seeds, restarts, interruptions and devices."""

import itertools
import os
import signal
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from training_samples import begun, same_weights, sse, stages_of, trained

from layerwise.common.errors import InputError
from layerwise.training.checkpoint import Checkpoint

RECIPES = {
    "freeze": {"pretrain": "freeze", "effort": 0.3, "distort": True},
    "preconditioned": {"protocol__finetune": {"precondition": 4, "splice": 1}, "pretrain": "freeze", "effort": 0.3},
    "thesis": {"pretrain": "stacked", "protocol": "thesis", "effort": 0.01},
    "persistent rbm": {
        "pretrain": "rbm",
        "pretrain__persistent": True,
        "protocol": "hinton",
        "protocol__finetune__epochs": 9,
        "effort": 0.2,
    },
    "classifier": {"target": "centroid", "classify": True, "restarts": 2, "effort": 0.2},
}


def test_the_seed_decides_the_result(digits):
    zero, again, one = (trained(digits, seed=seed, pretrain="denoising").model.weights() for seed in (0, 0, 1))
    assert same_weights(zero, again)
    assert not same_weights(zero, one)


def test_restarts_keep_the_lowest_training_error(digits):
    gains = []
    for seed in range(3):
        once, thrice = (sse(trained(digits, seed=seed, restarts=restarts).model, digits) for restarts in (1, 3))
        gains.append(once - thrice)
    assert min(gains) >= 0 < max(gains)
    training = trained(digits, restarts=3)
    assert (len(training.records), len(training.discarded)) == (1, 2)


@pytest.mark.parametrize("name", RECIPES)
def test_a_run_interrupted_again_and_again_ends_as_an_unbroken_one(digits, tmp_path, name):
    calls, attempts = [], 0

    def interrupt(*_):
        calls.append(None)
        if len(calls) % 15 == 0:
            raise KeyboardInterrupt

    while True:
        attempts += 1
        try:
            resumed = trained(digits, watch=interrupt, checkpoint=Checkpoint.every(0, tmp_path), **RECIPES[name])
            break
        except KeyboardInterrupt:
            assert attempts < 100
    unbroken = trained(digits, **RECIPES[name])
    assert attempts > 2
    assert same_weights(resumed.model.weights(), unbroken.model.weights())
    assert [(r.history, r.gradient_evaluations) for r in resumed.records] == [
        (r.history, r.gradient_evaluations) for r in unbroken.records
    ]


def test_sigterm_saves_a_checkpoint_and_is_no_success(digits, tmp_path):
    def terminate(stage):
        if stage.steps_done:
            os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(SystemExit) as stop:
        trained(digits, watch=terminate, checkpoint=Checkpoint.every(3600, tmp_path), effort=1)
    assert stop.value.code == 143
    assert (tmp_path / "0.pt").exists()


def test_short_trainings_share_a_clock_and_are_not_repeated(digits, tmp_path, monkeypatch):
    ticks, stages = itertools.count(), set()
    monkeypatch.setattr("layerwise.training.checkpoint.time", SimpleNamespace(monotonic=lambda: next(ticks)))

    def interrupt_the_fourth(stage):
        stages.add(stage)
        if len(stages) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):  # one restart takes about 28 ticks
        trained(digits, watch=interrupt_the_fourth, checkpoint=Checkpoint.every(70, tmp_path), restarts=4)
    stages.clear()
    resumed = trained(digits, watch=stages.add, checkpoint=Checkpoint.every(70, tmp_path), restarts=4)
    assert len(stages) == 2
    assert same_weights(resumed.model.weights(), trained(digits, restarts=4).model.weights())


@pytest.mark.parametrize("harm", ["cut", "flipped", "from a GPU"])
def test_a_checkpoint_that_is_of_no_use_is_passed_over(digits, tmp_path, harm):
    whole, path = trained(digits, checkpoint=Checkpoint.every(0, tmp_path)).model.weights(), tmp_path / "0.pt"
    content, weight = path.read_bytes(), whole["network.encoders.0.weight"].numpy().tobytes()
    if harm == "from a GPU":
        torch.save(torch.load(path) | {"device": "cuda", "weights": {}}, path)
    else:
        path.write_bytes(content[:999] if harm == "cut" else content.replace(weight, weight[::-1]))
    assert same_weights(trained(digits, checkpoint=Checkpoint.every(0, tmp_path)).model.weights(), whole)


def test_a_users_tf32_is_kept_out_of_a_fit_and_put_back(digits):
    matmul, seen = torch.backends.cuda.matmul, set()
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    trained(digits, watch=lambda _: seen.add((matmul.fp32_precision, torch.get_float32_matmul_precision())))
    after, matmul.fp32_precision = matmul.fp32_precision, before
    assert (seen, after) == ({("ieee", "highest")}, "tf32")


def test_a_gpu_that_torch_cannot_use_is_never_passed_over(digits, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="driver"):
        trained(digits, device="auto")


def test_a_small_network_trains_on_one_thread_and_gives_the_others_back(digits):
    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(2)
    trained(digits, watch=lambda _: seen.add(torch.get_num_threads()))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (seen, after) == ({1}, 2)


class HostReads(TorchDispatchMode):
    """Notes each operation that would wait for a GPU, or copy from the host: neither can be captured."""

    KINDS = frozenset(["_local_scalar_dense", "nonzero", "masked_select", "_unique2", "bincount", "lift_fresh"])

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.seen += {operation.overloadpacket.__name__} & self.KINDS
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize(
    "options",
    [*RECIPES.values(), {"pretrain": "denoising"}, {"target": "neighborhood"}, {"protocol": "toolbox"}],
    ids=[*RECIPES, "denoising", "neighborhood", "toolbox"],
)
def test_a_step_never_reads_from_its_device(digits, options):
    for stage in map(begun, stages_of(digits, **options)):
        index = torch.arange(stage.budget.batch_size)
        stage._step(index)  # the first step may set things up
        with HostReads() as reads:
            stage._step(index)
        assert reads.seen == [], stage.record.name


def test_fused_steps_compute_what_plain_ones_do(digits):
    fused, plain = (trained(digits, protocol__finetune__optimizer={"fused": fused}) for fused in (True, False))
    torch.testing.assert_close(fused.model.weights(), plain.model.weights(), atol=1e-4, rtol=0)


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@needs_gpu
@pytest.mark.parametrize("name", RECIPES)
def test_graphs_compute_what_eager_steps_do(digits, monkeypatch, name):
    replayed = trained(digits, device="cuda", **RECIPES[name]).records[-1].history["loss"]
    monkeypatch.setattr("layerwise.stages.loop.can_replay", lambda _: False)
    assert replayed == pytest.approx(
        trained(digits, device="cuda", **RECIPES[name]).records[-1].history["loss"], rel=0.02
    )


@needs_gpu
def test_mask_noise_differs_from_one_replay_to_the_next(digits):
    still = {"_target_": "torch.optim.SGD", "lr": 0.0}
    recipe = {"optimizer": still, "batch_size": "all", "epochs": 12, "variation": 1e-12}
    losses = (
        trained(digits, device="cuda", pretrain="denoising", effort=1, protocol__pretrain=recipe)
        .records[0]
        .history["loss"]
    )
    assert len(set(losses)) == 12
