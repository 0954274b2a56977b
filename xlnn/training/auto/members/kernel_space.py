"""The hyperparameters of the Gaussian process, and the gradient that tunes them.

A row's features f are placed at z, where z[axis] sums slope * f over that axis's features. With
d the distance between two rows, their covariance is

    K = signal * exp(-d) * (1 + smoothness * d) + trend * z.z' + noise * I
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from xlnn.model.features import Encoder, level_off
from xlnn.model.ops import NUMPY
from xlnn.training.auto.members.ridge import cholesky
from xlnn.training.auto.tuning import KernelTuning

_LEAST_SQUARED_DISTANCE = 1e-6


class Covariance(NamedTuple):
    """The three variances in K, and its smoothness from 0 (Matern 1/2) to 1 (Matern 3/2)."""

    signal: float
    noise: float
    trend: float
    smoothness: float


class KernelSpace:
    """The hyperparameters as logs in one flat tensor, `logs`, of which three parts are views.

    `scales` has one for each column and `warps` one for each feature. `shape` holds the overall
    scale, the signal, the noise, the trend and the roughness, 1 / smoothness - 1.
    """

    def __init__(self, encoder: Encoder, features: Tensor, tuning: KernelTuning) -> None:
        self.least_noise = tuning.least_noise
        lines, ramps = len(encoder.numbers), len(encoder.ramp_lines)
        flags = len(encoder.columns) - lines - ramps
        # A flag is a coordinate of its own; the ramps of a column add up to one coordinate.
        axes = np.r_[np.arange(lines), lines + np.arange(flags), encoder.ramp_lines]
        self.axes, self.coordinates = torch.from_numpy(axes), lines + flags
        columns = np.unique(encoder.columns, return_inverse=True)[1]
        self.columns = torch.from_numpy(columns)

        # At the start a number's ramps retrace its line, scaled to a standard deviation of 1.
        ends = np.stack([encoder.ramp_low, encoder.ramp_low + encoder.ramp_width])
        centre, spread = encoder.centre[encoder.ramp_lines], encoder.spread[encoder.ramp_lines]
        rises = np.diff(level_off(NUMPY, (ends - centre) / spread), axis=0)[0]
        initial = np.r_[np.full(lines, 0 if ramps else 1), [tuning.flag_distance] * flags, rises]
        self.initial_slopes = features.new_tensor(initial)
        spreads = self.place(features, self.initial_slopes).std(0, correction=0) + 1e-9
        self.initial_slopes /= torch.where(self.axes < lines, spreads[self.axes], 1)

        count = columns.max() + 1
        shape = [tuning.log_scale - math.log(count) / 2, *tuning.log_shape]
        sizes = [count, len(axes), len(shape)]
        self.logs = features.new_zeros(sum(sizes))
        self.scales, self.warps, self.shape = self.logs.split_with_sizes(sizes)
        self.shape[:] = features.new_tensor(shape)
        precisions = [tuning.scale_precision, tuning.warp_precision, 0]
        self.prior_precision = features.new_tensor(np.repeat(precisions, sizes))

    def slopes(self) -> Tensor:
        """Return how far each feature moves a row along its axis."""
        return self.initial_slopes * (self.scales[self.columns] + self.warps + self.shape[0]).exp()

    def place(self, features: Tensor, slopes: Tensor) -> Tensor:
        """Return z as [rows, coordinates]."""
        moves = (features * slopes).T.contiguous()
        return moves.new_zeros(self.coordinates, len(features)).index_add_(0, self.axes, moves).T

    def covariance(self) -> Covariance:
        """Return the numbers in K."""
        _, signal, noise, trend, roughness = self.shape.exp().tolist()
        return Covariance(signal, noise + self.least_noise, trend, 1 / (1 + roughness))

    def gradient(self, features: Tensor, y: Tensor) -> Tensor:
        """Return dL/d`logs` for these rows, where L is twice the negative log marginal likelihood.

        For y of [rows, m], L = m log|K| + trace(y' K^-1 y). With a = K^-1 y and
        E = signal * exp(-d), all [rows, rows] and multiplied cell by cell:

            G = dL/dK = m K^-1 - a a'
            R = (dL/dd) / d = G * E * ((smoothness - 1) / d - smoothness), 0 on the diagonal
            dL/dz_i = 2 * sum_j (R_ij (z_i - z_j) + trend * G_ij z_j)
        """
        signal, noise, trend, smoothness = self.covariance()
        slopes = self.slopes()
        z = self.place(features, slopes)
        dots = z @ z.T
        norms = dots.diagonal()
        distance = (norms[:, None] + norms).sub_(dots, alpha=2)
        distance.clamp_min_(_LEAST_SQUARED_DISTANCE).sqrt_()
        e = torch.rsub(distance, math.log(signal)).exp_()
        k = torch.addcmul(e, e, distance, value=smoothness).add_(dots, alpha=trend)
        k.diagonal().add_(noise)

        inverse = torch.cholesky_inverse(cholesky(k)).T
        a = inverse @ y
        g = inverse.addmm_(a, a.T, beta=y.shape[1], alpha=-1)
        ge = e.mul_(g)
        sum_ge, sum_ged = ge.sum(), ge.flatten() @ distance.flatten()
        r = distance.reciprocal_().mul_(smoothness - 1).sub_(smoothness).mul_(ge).fill_diagonal_(0)
        half_by_z = r.sum(1, keepdim=True) * z - r.sub_(g, alpha=trend) @ z

        by_warp = (half_by_z.T[self.axes] * features.T).sum(1) * (2 * slopes)
        by_scale = torch.zeros_like(self.scales).index_add_(0, self.columns, by_warp)
        by_shape = [
            by_warp.sum(),
            sum_ge + smoothness * sum_ged,
            g.trace() * (noise - self.least_noise),
            g.flatten() @ dots.flatten() * trend,
            sum_ged * smoothness * (smoothness - 1),
        ]
        return torch.cat([by_scale, by_warp, torch.stack(by_shape)])
