"""A Gaussian process that keeps no training rows.

Each column is stretched and warped so that nearness means a like target. The process is then
expressed through made-up centres, each a random draw from the mean and covariance of a few
neighbouring rows, blurred.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from xlnn.model.features import Encoder, level_off
from xlnn.model.members import Kernel, Layer, nearness
from xlnn.model.ops import NUMPY
from xlnn.training.auto.calibration import Odds
from xlnn.training.auto.members.ridge import Ridge, cholesky, ridge_fitted
from xlnn.training.auto.problem import Fitted, Problem
from xlnn.training.encoding import encode
from xlnn.training.nets.networks import TORCH
from xlnn.training.nets.optimizers import Moments

_STORED_NUMBERS = 180_000
_LEAST_NOISE = 1e-3
_NEIGHBOURS = 5  # rows behind each centre
_MOST_ROWS = 8_000  # above this, the networks gain nothing from it


class _Space:
    """The stretch of each feature and the kernel's shape, as logs in one flat tensor."""

    def __init__(self, encoder: Encoder, features: Tensor) -> None:
        lines, ramps = len(encoder.numbers), len(encoder.ramp_lines)
        flags = len(encoder.columns) - lines - ramps
        # A flag is a coordinate of its own; the ramps of a column add up to one coordinate.
        axes = np.r_[np.arange(lines), lines + np.arange(flags), encoder.ramp_lines]
        self.axes, self.size = torch.from_numpy(axes), lines + flags
        columns = np.unique(encoder.columns, return_inverse=True)[1]
        self.columns = torch.from_numpy(columns)
        ends = np.stack([encoder.ramp_low, encoder.ramp_low + encoder.ramp_width])
        centre, spread = encoder.centre[encoder.ramp_lines], encoder.spread[encoder.ramp_lines]
        rises = np.diff(level_off(NUMPY, (ends - centre) / spread), axis=0)[0]
        self.start = features.new_tensor(np.r_[np.full(lines, not ramps), [1.4] * flags, rises])
        spreads = self.place(features, self.start).std(0, correction=0) + 1e-9
        self.start /= torch.where(self.axes < lines, spreads[self.axes], 1)
        count = columns.max() + 1
        self.logs = features.new_zeros(count + len(axes) + 5)
        self.scales, self.warps, self.shape = self.logs.split_with_sizes([count, len(axes), 5])
        # The overall stretch, the signal, the noise, the trend and the roughness.
        self.shape[:] = features.new_tensor([0.55 - 0.5 * math.log(count), 0, -1.5, -3, -4])
        # Precisions that hold each column's scale and each feature's warp near where they start.
        self.prior = features.new_tensor(np.repeat([24.0, 12.0, 0], [count, len(axes), 5]))

    def slopes(self) -> Tensor:
        return self.start * (self.scales[self.columns] + self.warps + self.shape[0]).exp()

    def place(self, features: Tensor, slopes: Tensor) -> Tensor:
        moves = (features * slopes).T.contiguous()
        return moves.new_zeros(self.size, len(features)).index_add_(0, self.axes, moves).T

    def kernel(self) -> tuple[float, float, float, float]:
        """The variances of the signal, the noise and the linear trend, and the smoothness."""
        _, signal, noise, trend, rough = self.shape.exp().tolist()
        return signal, noise + _LEAST_NOISE, trend, 1 / (1 + rough)

    def gradient(self, features: Tensor, y: Tensor) -> Tensor:
        """Of twice the negative log marginal likelihood of these rows, with respect to `logs`."""
        signal, noise, trend, smooth = self.kernel()
        slopes = self.slopes()
        place = self.place(features, slopes)
        dots = place @ place.T
        norms = dots.diagonal()
        distance = (norms[:, None] + norms).sub_(dots, alpha=2).clamp_min_(1e-6).sqrt_()
        decay = torch.rsub(distance, math.log(signal)).exp_()
        covariance = torch.addcmul(decay, decay, distance, value=smooth).add_(dots, alpha=trend)
        covariance.diagonal().add_(noise)
        precision = torch.cholesky_inverse(cholesky(covariance)).T
        dual = precision @ y
        misfit = precision.addmm_(dual, dual.T, beta=y.shape[1], alpha=-1)
        decay *= misfit
        flat, rising = decay.sum(), decay.flatten() @ distance.flatten()
        pulls = distance.reciprocal_().mul_(smooth - 1).sub_(smooth).mul_(decay).fill_diagonal_(0)
        by_place = pulls.sum(1, keepdim=True) * place - pulls.sub_(misfit, alpha=trend) @ place
        by_feature = (by_place.T[self.axes] * features.T).sum(1) * (2 * slopes)
        by_column = torch.zeros_like(self.scales).index_add_(0, self.columns, by_feature)
        by_shape = [
            by_feature.sum(),
            flat + smooth * rising,
            misfit.trace() * (noise - _LEAST_NOISE),
            misfit.flatten() @ dots.flatten() * trend,
            rising * smooth * (smooth - 1),
        ]
        return torch.cat([by_column, by_feature, torch.stack(by_shape)])


@dataclass(frozen=True)
class _Basis:
    """Made-up centres, and the independent bumps that nearness to them spans."""

    stored: Tensor  # in half precision, and not centred
    centres: Tensor
    root: Tensor  # of the centres' nearness to each other
    smooth: float

    @classmethod
    def draw(
        cls, place: Tensor, origin: Tensor, smooth: float, count: int, random: np.random.Generator
    ) -> "_Basis":
        stored = (_made_up_centres(place, count, random) + origin).half()
        centres = stored.float() - origin
        among = nearness(TORCH, centres, centres, smooth)
        among.diagonal().add_(1e-3)
        return cls(stored, centres, cholesky(among).T, smooth)

    def bumps(self, place: Tensor) -> Tensor:
        near = nearness(TORCH, place, self.centres, self.smooth)
        bumps: Tensor = torch.linalg.solve_triangular(self.root, near, upper=True, left=False)
        return bumps


def fit_kernel(problem: Problem) -> Fitted | None:
    encoder = problem.columns.shaped(problem.columns.bins_within(1500, 8))
    coordinates = len(encoder.columns) - len(encoder.ramp_lines)
    # With many columns for its rows, it would tune itself to their noise.
    if coordinates > min(600, len(problem.plan.distinct)) or len(problem.y) > _MOST_ROWS:
        return None
    random, rows = problem.random("kernel"), np.arange(len(problem.y))
    features = encode(encoder, problem.columns.x)
    mean = features.mean(0)
    features -= mean
    y, distinct = features.new_tensor(problem.y), torch.from_numpy(problem.plan.distinct)
    space = _Space(encoder, features)
    standard = (y - y.mean(0)) / (y.var(0).mean().sqrt() + 1e-9)
    if not _tune(space, features[distinct], standard[distinct], random, problem):
        return None
    signal, noise, trend, smooth = space.kernel()
    slopes = space.slopes()
    origin, place = space.place(mean[None], slopes), space.place(features, slopes)
    draw = partial(_Basis.draw, place[distinct], origin, smooth, random=random)
    most = min(4 * len(distinct), 1000, _STORED_NUMBERS // (coordinates + 2 * y.shape[1]))
    basis = draw(min(most, 200))
    # More centres only pay while what the few cannot express stands out from the noise.
    unreached = 1 - float(basis.bumps(place[:: 1 + len(y) // 200]).square().sum(1).mean())
    wanted = min(most, int(1800 * (max(unreached, 0) * signal / noise) ** 0.7))
    if wanted > 250 and not problem.runtime.late(0.6 * problem.runtime.limit):
        basis = draw(wanted)
    widths = [1, len(basis.centres), coordinates]
    design = torch.cat([torch.ones_like(y[:, :1]), basis.bumps(place), place], 1)
    penalty = 0.75 * noise * np.repeat([1e-6, 1 / signal, 1 / trend], widths)
    ridge = Ridge(design, y, torch.from_numpy(penalty), logistic=False)
    ridge.weights, factor = ridge.newton(ridge.weights)

    def member(weights: Tensor, odds: Odds) -> Kernel:
        bias, whitened, linear = weights.T.split_with_sizes(widths)
        heights = torch.linalg.solve_triangular(basis.root.double(), whitened, upper=True)
        whole = torch.cat([bias - origin.double() @ linear, heights, linear])
        weight, offset = odds.on(whole.numpy())
        head, axes = Layer(weight.astype(np.float32), offset), space.axes.numpy().astype(np.int32)
        return Kernel(encoder, slopes.numpy(), axes, basis.stored.numpy(), smooth, head)

    return ridge_fitted("a model that leans on similar rows", problem, rows, ridge, factor, member)


def _tune(
    space: _Space, features: Tensor, y: Tensor, random: np.random.Generator, problem: Problem
) -> bool:
    """Adam on the marginal likelihood of a few rows at a time. False if time ran out."""
    moments, steps = Moments(space.logs, 0.8, 0.95), 32
    size = min(320, len(y))
    for step in range(steps):
        if problem.runtime.late(0.5 * problem.runtime.limit):
            return False
        rows = torch.from_numpy(random.choice(len(y), size, replace=False))
        gradient = space.gradient(features[rows], y[rows])
        gradient.addcmul_(space.prior, space.logs, value=2 * size / len(y))
        moments.move(gradient, 0.18 * min(1, 2 - 2 * step / steps))
    return True


def _made_up_centres(place: Tensor, count: int, random: np.random.Generator) -> Tensor:
    """Normal draws that depend on a small neighbourhood only through its mean and covariance."""
    seeds = place[np.resize(random.permutation(len(place)), count)]
    distances = torch.addmm(place.square().sum(1), seeds, place.T, alpha=-2)
    nearest = distances.topk(_NEIGHBOURS, largest=False)
    neighbours = place[nearest.indices]
    mean = neighbours.mean(1, keepdim=True)
    mix = place.new_tensor(random.standard_normal((count, 1, _NEIGHBOURS))) * 0.31
    blur = place.new_tensor(random.standard_normal(seeds.shape)) * place.std(0) * 0.05
    return torch.baddbmm(mean, mix, neighbours - mean)[:, 0] + blur
