import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import load, save
from sklearn.linear_model import LogisticRegression

from layerwise.nn.spatial import SpatialFilters

RATE, CHANNELS = 100, 10
MIXING = np.random.default_rng(0).normal(size=(CHANNELS, CHANNELS))


def windows(classes, seed):
    """Class c > 0 has a 10 Hz rhythm of random phase in source c. The channels are referenced to their average."""
    random, labels = np.random.default_rng(seed), np.arange(150) % classes
    sources = random.normal(size=(150, CHANNELS, 50))
    rhythms = np.sin(2 * np.pi * (10 * np.arange(50) / RATE + random.random((150, 1))))
    sources[np.arange(150), labels] += 2 * rhythms * (labels > 0)[:, None]
    signal = MIXING @ sources
    return np.float32(signal - signal.mean(1, keepdims=True) + 100).reshape(150, -1), labels


@pytest.mark.parametrize("classes", [2, 3])
def test_a_rhythm_is_found_with_its_place_on_the_scalp(classes):
    (values, labels), (new, truth) = windows(classes, 0), windows(classes, 1)
    filters = SpatialFilters.fit(values, labels, CHANNELS, RATE)
    known, unknown = (filters(torch.from_numpy(rows)).numpy() for rows in (values, new))
    assert known.shape[1] == filters.width == {2: 2, 3: 4}[classes]
    assert LogisticRegression().fit(known, labels).score(unknown, truth) > 0.95
    assert np.abs(np.corrcoef(MIXING[:, 1], filters.patterns)[0, 1:]).max() > 0.98


def test_without_classes_each_channel_has_its_slow_and_fast_power():
    waves = np.sin(2 * np.pi * np.outer([10, 20], np.arange(50) / RATE)) * [[1], [2]]
    rows = np.float32(waves.reshape(1, -1))
    power = SpatialFilters.fit(rows, None, 2, RATE).power(torch.from_numpy(rows))
    np.testing.assert_allclose(power[0], [25, 0, 0, 100], atol=1e-3)


def test_the_filters_are_rebuilt_from_their_tensors_and_exported(tmp_path):
    values, labels = windows(2, 0)
    values[0] = 0
    fitted, rows = SpatialFilters.fit(values, labels, CHANNELS, RATE), torch.from_numpy(values)
    rebuilt = SpatialFilters(**load(save(fitted.state_dict()))).eval()
    torch.onnx.export(rebuilt, (rows[:2],), tmp_path / "a.onnx", dynamic_shapes=[{0: "n"}], verbose=False)
    [exported] = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"rows": values})
    assert np.isfinite(exported).all()
    np.testing.assert_allclose(exported, fitted(rows), atol=1e-3)
