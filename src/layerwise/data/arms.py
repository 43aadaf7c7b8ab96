"""Drawing the robot arm."""

import numpy as np

from layerwise.data.table import Table

LINK_LENGTH, LINK_WIDTH = 0.2, 0.05  # of the image's side
ELBOW_LIMIT = 105  # degrees


def draw_arms(count: int, size: int, seed: int) -> Table:
    random = np.random.default_rng(seed)
    shoulders, elbows = random.uniform(0, 360, count), random.uniform(-ELBOW_LIMIT, ELBOW_LIMIT, count)
    axis = ((np.arange(size) + 0.5) / size - 0.5).astype(np.float32)
    pixels = (axis[None, :] - 1j * axis[:, None]).ravel()  # the plane as complex numbers, the base at zero
    images = np.empty((count, size * size), np.float32)
    for image, shoulder, elbow in zip(images, shoulders, elbows, strict=True):
        from_base = pixels * _turn(-shoulder)
        image[:] = _on_link(from_base) | _on_link((from_base - LINK_LENGTH) * _turn(-elbow))
    return Table(
        values=images,
        features=[f"x{pixel}" for pixel in range(size * size)],
        ids=np.arange(count),
        image_shape=(size, size),
        factors={"shoulder (degrees)": shoulders, "elbow (degrees)": elbows},
    )


def _turn(degrees: float) -> np.complex64:
    return np.complex64(np.exp(1j * np.radians(degrees)))


def _on_link(points: np.ndarray) -> np.ndarray:
    """Which points lie on a link that starts at zero and runs along the real axis."""
    return (points.real >= 0) & (points.real <= LINK_LENGTH) & (np.abs(points.imag) <= LINK_WIDTH / 2)
