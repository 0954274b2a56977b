"""A Gaussian process that keeps no training rows.

Each column is stretched and warped so that nearness means a like target. The process is then
expressed through made-up centres (a Nystrom basis), each a random draw from the mean and
covariance of a few neighbouring rows, blurred.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from xlnn.common.statistics import thinned
from xlnn.model.members import Kernel, Layer, nearness
from xlnn.training.auto.calibration import Calibration
from xlnn.training.auto.members.kernel_space import KernelSpace
from xlnn.training.auto.members.ridge import Ridge, cholesky, cross_validate
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.tuning import KernelTuning, MemberKind
from xlnn.training.encoding.columns import encode
from xlnn.training.nets.networks import TORCH
from xlnn.training.nets.optimizers import AdamMoments

_JITTER = 1e-3
_INTERCEPT_PRECISION = 1e-6
_PROBE_ROWS = 200  # that show how much of the signal a basis misses


@dataclass(frozen=True)
class _Basis:
    """Made-up centres, and features whose dot products approximate the kernel."""

    stored: Tensor  # [centres, coordinates], in half precision, and not centred
    centres: Tensor
    root: Tensor  # U, upper triangular, where U' U is the kernel among the centres
    smoothness: float

    @classmethod
    def of(cls, centres: Tensor, origin: Tensor, smoothness: float) -> "_Basis":
        stored = (centres + origin).half()
        centres = stored.float() - origin
        among = nearness(TORCH, centres, centres, smoothness)
        among.diagonal().add_(_JITTER)
        return cls(stored, centres, cholesky(among).T, smoothness)

    def features(self, z: Tensor) -> Tensor:
        """[rows, centres]: kernel(z, centres) U^-1."""
        near = nearness(TORCH, z, self.centres, self.smoothness)
        features: Tensor = torch.linalg.solve_triangular(self.root, near, upper=True, left=False)
        return features


def fit_kernel(problem: Problem) -> MemberFit | None:
    """Tune the process on small batches, then solve it as a ridge regression on its basis."""
    tuning, distinct = problem.tuning.kernel, torch.from_numpy(problem.plan.distinct)
    encoder = problem.columns.shaped(problem.columns.bins_within(tuning.features, tuning.bins))
    coordinates = len(encoder.columns) - len(encoder.ramp_lines)
    # With many columns for its rows, it would tune itself to their noise.
    too_wide = coordinates > min(tuning.most_coordinates, len(distinct))
    most_rows = tuning.most_class_rows if problem.classify else tuning.most_value_rows
    if too_wide or len(problem.y) > most_rows:
        return None
    random = problem.random("kernel")
    features = encode(encoder, problem.columns.x)
    mean = features.mean(0)
    features -= mean
    y = features.new_tensor(problem.y)
    space = KernelSpace(encoder, features, tuning)
    standardised = (y - y.mean(0)) / (y.var(0).mean().sqrt() + 1e-9)
    if not _tune(space, features[distinct], standardised[distinct], random, problem):
        return None
    signal, noise, trend, smoothness = space.covariance()
    slopes = space.slopes()
    origin, z = space.place(mean[None], slopes), space.place(features, slopes)

    def draw(count: int) -> _Basis:
        return _Basis.of(_made_up_centres(z[distinct], count, random, tuning), origin, smoothness)

    room = tuning.stored_numbers // (coordinates + 2 * y.shape[1])
    most = min(tuning.centres_per_row * len(distinct), tuning.most_centres, room)
    basis = draw(min(most, tuning.first_centres))
    # More centres only pay while what the few cannot express stands out from the noise.
    missed = 1 - float(basis.features(thinned(z, _PROBE_ROWS)).square().sum(1).mean())
    factor, power = tuning.centres_rule
    wanted = min(most, int(factor * (max(missed, 0) * signal / noise) ** power))
    if wanted > tuning.worth_redrawing and not problem.runtime.out_of_time():
        basis = draw(wanted)
    widths = [1, len(basis.centres), coordinates]
    design = torch.cat([torch.ones_like(y[:, :1]), basis.features(z), z], 1)
    precision = np.repeat([_INTERCEPT_PRECISION, 1 / signal, 1 / trend], widths)
    ridge = Ridge(design, y, torch.from_numpy(tuning.penalty * noise * precision), logistic=False)
    ridge.weights, hessian_factor = ridge.newton(ridge.weights)

    def member(weights: Tensor, calibration: Calibration) -> Kernel:
        bias, whitened, linear = weights.T.split_with_sizes(widths)
        heights = torch.linalg.solve_triangular(basis.root.double(), whitened, upper=True)
        whole = torch.cat([bias - origin.double() @ linear, heights, linear])
        weight, offset = calibration.folded_into(whole.numpy())
        head, axes = Layer(weight.astype(np.float32), offset), space.axes.numpy().astype(np.int32)
        return Kernel(encoder, slopes.numpy(), axes, basis.stored.numpy(), smoothness, head)

    rows = np.arange(len(y))
    return cross_validate(MemberKind.KERNEL, problem, rows, ridge, hessian_factor, member)


def _tune(
    space: KernelSpace, features: Tensor, y: Tensor, random: np.random.Generator, problem: Problem
) -> bool:
    """Adam on the marginal likelihood of a few rows at a time. False if time ran out."""
    tuning = problem.tuning.kernel
    moments, size = AdamMoments(space.logs, *tuning.betas), min(tuning.batch, len(y))
    for step in range(tuning.steps):
        if problem.runtime.out_of_time():
            return False
        rows = torch.from_numpy(random.choice(len(y), size, replace=False))
        gradient = space.gradient(features[rows], y[rows])
        gradient.addcmul_(space.prior_precision, space.logs, value=2 * size / len(y))
        cool_down = min(1, 2 - 2 * step / tuning.steps)  # over the second half
        moments.update(gradient, tuning.lr * cool_down)
    return True


def _made_up_centres(
    z: Tensor, count: int, random: np.random.Generator, tuning: KernelTuning
) -> Tensor:
    """Normal draws that depend on a small neighbourhood only through its mean and covariance."""
    seeds = z[np.resize(random.permutation(len(z)), count)]
    distances = torch.addmm(z.square().sum(1), seeds, z.T, alpha=-2)  # squared, less a constant
    neighbours = z[distances.topk(tuning.neighbours, largest=False).indices]
    mean = neighbours.mean(1, keepdim=True)
    mix = z.new_tensor(random.standard_normal((count, 1, tuning.neighbours))) * tuning.centre_spread
    blur = z.new_tensor(random.standard_normal(seeds.shape)) * z.std(0) * tuning.centre_blur
    return torch.baddbmm(mean, mix, neighbours - mean)[:, 0] + blur
