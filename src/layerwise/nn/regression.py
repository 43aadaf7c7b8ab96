"""A continuous outcome as a weighted sum of estimates: the network's, ridge regressions' and a Gaussian process's.

Few rows, or many features, serve the closed forms better than the network. They are in float64: in spectra,
what matters may have a ten-millionth of the variance.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.continuum import Continuum
from layerwise.nn.fitted import Fitted
from layerwise.nn.moments import Moments
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.nn.stack import FAINT, LUCK

MOST_ROWS, FEWEST_ROWS, MOST_VALUES = 2000, 500, 2**23  # of the sample that gives the axes, and the kernel's rows
PENALTIES = torch.logspace(-8, 0, 9, dtype=torch.float64)  # as shares of the rows' total variance
MOST_INPUTS, COMPONENTS = 32, 20  # the kernel sees the features if they are few, and otherwise principal components
MOST_POINTS, NEIGHBOURS = 600, 3
TUNING_ROWS, TUNING_STEPS = 300, 40
LEAST_NOISE = 1e-4  # as a share of the outcome's variance


class Kernel(Fitted):
    """The mean of a Gaussian process, with a length scale for each input."""

    projection: Tensor
    points: Tensor  # each is a mean of several rows, so that a model's file holds nobody's own
    coefficients: Tensor

    def forward(self, standard: Tensor) -> Tensor:
        return _likeness(standard @ self.projection, self.points) @ self.coefficients

    @classmethod
    def fit(cls, standard: Tensor, projection: Tensor, outcome: Tensor, weights: Tensor) -> "Kernel":
        inputs = standard @ projection
        some = Rows(inputs, inputs.device).sample(TUNING_ROWS)
        gains, signal, noise = _likeliest(inputs[some], outcome[some], weights[some])
        inputs = inputs * gains
        seeds = inputs[Rows(inputs, inputs.device).sample(MOST_POINTS)]
        points = inputs[torch.cdist(seeds, inputs).topk(min(NEIGHBOURS, len(inputs)), largest=False).indices].mean(1)
        variances, vectors = torch.linalg.eigh(_likeness(points, points))
        basis = vectors * (variances.clamp(min=0) + 1e-9).rsqrt()  # Nyström's approximation
        features = _likeness(inputs, points) @ basis
        gram = (features.T * weights) @ features
        gram.diagonal().add_(noise / signal)
        coefficients = basis @ torch.linalg.solve(gram, features.T @ (weights * outcome)[:, None])
        return cls(projection=projection * gains, points=points, coefficients=coefficients)


class Regression(Fitted):
    mean: Tensor  # of the outcome, from which the estimates are departures
    deviation: Tensor
    ridges: Tensor  # features × penalties
    says: Tensor  # the weight of each estimate: the network's, the kernel's and the ridges'

    def __init__(self, **tensors: Tensor) -> None:
        super().__init__(**tensors)
        self.scaler, self.kernel, self.continuum = Scaler(), Kernel(), Continuum()

    def forward(self, estimates: Tensor) -> Tensor:
        return self.mean + (estimates * self.says).sum(1)

    def estimates(self, rows: Tensor, readout: Tensor) -> Tensor:
        standard = self.scaler(rows).to(self.mean.dtype)
        return self.deviation * torch.cat([readout.to(standard), self.kernel(standard), standard @ self.ridges], 1)

    def standardised(self, outcome: Tensor) -> Tensor:
        """As the network's readout gives it."""
        return ((outcome - self.mean) / self.deviation).float()[:, None]

    def codes(self, rows: Tensor, predicted: Tensor) -> Tensor:
        return self.continuum(self.scaler.bounded(rows), self.standardised(predicted))

    @classmethod
    @torch.no_grad()
    def fit(cls, rows: Rows, bounds: Scaler, outcome: Tensor, weights: Tensor, width: int) -> "Regression":
        """`width` is the code's. Until `weigh` is called, the network alone has a say."""
        rows, weights = rows.within(bounds.low, bounds.high), weights.double() / weights.double().mean()
        mean, deviation = weights @ outcome / len(rows), outcome.std(correction=0).clamp(min=1e-300)
        outcome = (outcome - mean) / deviation
        center = torch.stack([weights[block] @ rows[block].double() for block in rows.blocks()]).sum(0) / len(rows)
        scaler = Scaler.of(center, Moments.of(rows).variance.sqrt())
        scaler.low, scaler.high = bounds.low.clone(), bounds.high.clone()
        places = rows.sample(min(MOST_ROWS, max(FEWEST_ROWS, MOST_VALUES // rows.width)))
        sample = scaler(rows[places]).double()
        _, sizes, axes = torch.linalg.svd(sample / len(sample) ** 0.5, full_matrices=False)
        regression = cls(
            mean=mean,
            deviation=deviation,
            ridges=_ridges(rows, scaler, axes.T, outcome, weights),
            says=torch.eye(len(PENALTIES) + 2)[0].to(outcome),
        )
        whitening = axes[:COMPONENTS].T / (sizes[:COMPONENTS] + 1e-6)
        projection = torch.eye(rows.width).to(sample) if rows.width <= MOST_INPUTS else whitening
        regression.scaler, regression.kernel = scaler, Kernel.fit(sample, projection, outcome[places], weights[places])
        regression.continuum = Continuum.fit(rows[places], outcome[places], width)
        return regression

    def weigh(self, estimates: Tensor, outcome: Tensor, weights: Tensor, independent: int) -> None:
        """By least squares on held-out rows, which are worth `independent` observations. The mean has what is left."""
        from scipy.optimize import nnls

        device, roots = self.mean.device, (weights / weights.sum()).sqrt().cpu()[:, None]
        estimates = functional.pad(estimates.to(device), (0, 1))
        errors = (((estimates + self.mean - outcome[:, None]) / self.deviation).cpu() * roots).numpy()
        # Whatever their sum, the best weights keep their proportions: so one more equation makes them add up to 1.
        says, _ = nnls(np.vstack([errors, np.ones(errors.shape[1])]), np.r_[np.zeros(len(errors)), 1])
        says /= says.sum()
        explained = 1 - np.square(errors @ says).sum() / (np.square(errors[:, -1]).sum() + 1e-300)
        gain = independent / 2 * explained / max(1 - explained, 1e-12)
        says *= 1 - LUCK / max(gain, LUCK)  # James and Stein's shrinkage, towards the mean
        says[0] = max(says[0], FAINT)
        self.continuum.explained.fill_(explained if gain > LUCK else 0)
        self.says = torch.from_numpy(says[:-1]).to(device)


def _ridges(rows: Rows, scaler: Scaler, axes: Tensor, outcome: Tensor, weights: Tensor) -> Tensor:
    """The coefficients under each penalty, from all the rows, within the span of `axes`."""
    covariance, products = axes.new_zeros(axes.shape[1], axes.shape[1]), axes.new_zeros(axes.shape[1])
    for block in rows.blocks():
        scores = scaler(rows[block]).double() @ axes
        weighted = scores.T * weights[block] / len(rows)
        covariance, products = covariance + weighted @ scores, products + weighted @ outcome[block]
    variances, rotation = torch.linalg.eigh(covariance)
    shrunk = (products @ rotation)[:, None] / (variances[:, None] + rows.width * PENALTIES.to(axes))
    return axes @ (rotation @ shrunk)


def _likeness(these: Tensor, those: Tensor) -> Tensor:
    squares = these.square().sum(1, keepdim=True) + those.square().sum(1) - 2 * these @ those.T
    return (-squares / 2).exp()


def _likeliest(inputs: Tensor, outcome: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each input's inverse length scale, and the variances of signal and noise, by their marginal likelihood."""
    from scipy.optimize import minimize

    start = np.r_[np.full(inputs.shape[1], -np.log(2 * inputs.shape[1] ** 0.5)), 0, -1]

    def parts(logs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return logs[:-2].exp(), logs[-2].exp(), logs[-1].exp()

    @torch.enable_grad()
    def surprise(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = torch.tensor(values, device=inputs.device, requires_grad=True)
        gains, signal, noise = parts(logs)
        covariance = signal * _likeness(inputs * gains, inputs * gains) + torch.diag(noise / weights)
        factor = torch.linalg.cholesky(covariance.detach())
        precision = torch.cholesky_inverse(factor)
        coefficients = precision @ outcome
        (slopes,) = torch.autograd.grad(covariance, logs, (precision - coefficients.outer(coefficients)) / 2)
        return (coefficients @ outcome / 2 + factor.diagonal().log().sum()).item(), slopes.cpu().numpy()

    limits = [(-7, 2)] * inputs.shape[1] + [(-7, 5), (np.log(LEAST_NOISE), 1)]
    found = minimize(surprise, start, jac=True, bounds=limits, options={"maxfun": TUNING_STEPS, "ftol": 1e-4})
    return parts(torch.from_numpy(found.x).to(inputs.device))
