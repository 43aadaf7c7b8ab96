import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from layerwise.data.table import Table

torch.set_num_threads(1)  # the tests' networks are too small to share


@pytest.fixture(scope="session")
def digits():
    """300 real 8 × 8 images in [0, 1]."""
    images, labels = load_digits(return_X_y=True)
    values = (images[:300] / 16).astype(np.float32)
    return Table(values=values, features=[], ids=np.arange(300), labels=labels[:300], image_shape=(8, 8))
