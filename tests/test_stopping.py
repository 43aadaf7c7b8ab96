import pytest
from training_samples import sse, trained

from layerwise.stages.stopping import has_flattened, is_overfitting


def test_variation_needs_five_accepted_steps():
    assert has_flattened([50, 10.4, 10.3, 10.2, 10.1, 10], 0.1)
    assert not has_flattened([50, 10.3, 10.2, 10.1, 10], 0.1)
    assert not has_flattened([50, 40, 30, 20, 20, 20, 20, 20], 0.1)


def test_validation_compares_ten_with_ten():
    assert is_overfitting([9] + [1.0] * 10 + [1.1] * 10, 10)
    assert not is_overfitting([1.0] * 10 + [1.1] * 9, 10)
    assert not is_overfitting([1.0] * 10 + [0.5] * 9 + [5], 10)


def test_the_thesis_protocol_stops_by_its_rules_and_restores_the_best_weights(digits):
    validation = digits.take(slice(40, 140))
    training = trained(digits.take(slice(40)), validation, protocol="thesis", pretrain="freeze", effort=1)
    *layers, finetune = training.records
    assert {record.stop_reason for record in layers} == {"the error flattened"}
    assert finetune.stop_reason == "the validation error rose"
    errors = finetune.history["validation"]
    assert sse(training.model, validation) == pytest.approx(min(errors)) != errors[-1]


def test_training_ends_at_the_tolerance(digits):
    training = trained(digits, effort=1, protocol__finetune__tolerance=3.0)
    assert training.records[-1].stop_reason == "reached the tolerance"
    assert 2.5 < sse(training.model, digits) <= 3.0
