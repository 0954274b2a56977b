"""Straight-line and additive models, whose penalties follow the marginal likelihood."""

import numpy as np
import torch
from torch import Tensor

from xlnn.model.features import Encoder
from xlnn.model.members import Layer, Layers, Network
from xlnn.training.auto.calibration import Odds
from xlnn.training.auto.members.ridge import Ridge, ridge_fitted
from xlnn.training.auto.problem import Fitted, Problem
from xlnn.training.encoding import encode

LINE = "a straight-line model"
EXACT_LINE = "a straight line that the rows follow all but exactly"


def fit_linear(problem: Problem) -> Fitted:
    return fit_encoded(problem, problem.columns.shaped(0, soft=False), LINE)


def fit_additive(problem: Problem, bins: int = 8) -> Fitted:
    classes = problem.y.shape[1]
    bins = problem.columns.bins_within(int(420 / classes ** (1 / 3)), bins)
    return fit_encoded(problem, problem.columns.shaped(bins), "a curve for each column")


def fit_encoded(problem: Problem, encoder: Encoder, name: str) -> Fitted:
    width, (rows, outputs) = len(encoder.columns) + 1, problem.y.shape
    # A logistic fit solves for each class apart. When that costs too much, classes are fitted as
    # 0/1 columns by least squares, all at once.
    logistic = problem.classify and outputs <= 10 and outputs * min(width, rows) ** 3 < 2e8
    repeats = 6 * outputs if logistic else 1
    most = 1500 if width > 1500 else np.clip(min(6e9 / repeats / width, 3e6) / width, 3000, 30_000)
    sample = problem.sample(most)
    design = encode(encoder, problem.columns.x[sample], torch.float64)
    mean = design.mean(0)
    design -= mean
    scale = torch.ones_like(mean)
    lines = slice(len(encoder.numbers))
    scale[lines] = 1 / (design[:, lines].square().mean(0).sqrt() + 1e-12)
    design *= scale
    blocks, terms = _terms(encoder)
    basis = None
    if width > max(len(sample), 60):
        # The rows span fewer directions than there are features, and cannot tell which matter.
        basis = torch.linalg.qr(design.T)[0]
        design = design @ basis
        blocks = terms = torch.arange(design.shape[1] + 1).clamp(max=1)
    design = torch.nn.functional.pad(design, (1, 0), value=1.0)
    design = design.float() if logistic else design
    y = torch.as_tensor(problem.y[sample], dtype=design.dtype)
    ridge = Ridge(design, y, torch.full((design.shape[1],), 1e-9, dtype=torch.float64), logistic)
    if name == LINE and not problem.classify and _exact(ridge, problem):
        name, ridge.anchor = EXACT_LINE, ridge.weights
    else:
        _tune(ridge, blocks, terms, problem)
    ridge.weights, factor = ridge.newton(ridge.weights)

    def member(weights: Tensor, odds: Odds) -> Network:
        slopes = (weights[:, 1:] if basis is None else weights[:, 1:] @ basis.T) * scale
        whole = torch.cat([(weights[:, 0] - slopes @ mean)[None], slopes.T]).numpy()
        weight, bias = odds.on(whole)
        layer = Layer(weight.astype(np.float32) if problem.classify else weight, bias)
        return Network(encoder, (Layers((layer,)),), against_rest=logistic and outputs > 1)

    return ridge_fitted(name, problem, sample, ridge, factor, member, within=encoder.soft)


def _terms(encoder: Encoder) -> tuple[Tensor, Tensor]:
    """Number each weight's block (intercept, line, flag, ramp) and its term (block and column)."""
    flags = len(encoder.flag_columns) + len(encoder.blank_columns)
    blocks = np.repeat(range(4), [1, len(encoder.numbers), flags, len(encoder.ramp_lines)])
    terms = np.unique(np.r_[0, encoder.columns] * 4 + blocks, return_inverse=True)[1]
    return torch.from_numpy(blocks), torch.from_numpy(terms)


def _exact(ridge: Ridge, problem: Problem) -> bool:
    """Whether the least-squares plane leaves under 1% of the spread, with rows to spare."""
    rows, width = ridge.design.shape
    distinct = min(rows, len(problem.plan.distinct))
    rank = width if distinct > 2 * width else int(torch.linalg.matrix_rank(ridge.gram, rtol=1e-12))
    ridge.weights = ridge.newton(ridge.weights)[0]
    left = float((ridge.y - ridge.scores(ridge.weights)).square().mean()) * distinct
    spare = distinct - rank
    return left < 1e-4 * spare if spare > 1 else left < 1e-12 and (spare == 1 or rank <= 2)


def _tune(ridge: Ridge, blocks: Tensor, terms: Tensor, problem: Problem) -> None:
    """MacKay's updates: one penalty for each term, pulled towards what is usual in its block."""

    def total(values: Tensor, groups: Tensor) -> Tensor:
        return torch.bincount(groups, values)[groups]

    outputs, rows = ridge.y.shape
    # Repeated rows are no fresh evidence, so they count as noisier.
    copies = len(problem.y) / len(problem.plan.distinct)
    spread = 1.0 if ridge.logistic else float(ridge.y.var(1, correction=0).mean()) + 1e-12
    noise = copies * (1.0 if ridge.logistic else 0.3 * spread)
    precision = torch.where(blocks == 3, 20.0, 4.0).double() * (1 if ridge.logistic else 5 / spread)
    least_noise = spread * (1e-6 if ridge.design.shape[1] < 0.8 * rows else 0.02)
    usual = (0.05 if ridge.logistic else 0.01) * spread
    trust = 1 + 4 * int(terms.max()) * copies / rows  # few rows cannot rank many terms
    for turn in range(12):
        # With more features than rows, a held row's centred features are minus the sum of the
        # others', so a penalty on the intercept would give its target away.
        ridge.penalty = torch.where(blocks == 0, 1e-3 * ridge.logistic, precision * noise)
        ridge.weights, factor = ridge.newton(ridge.weights)
        if problem.runtime.late(0.6 * problem.runtime.limit):
            break
        if ridge.logistic and turn < 2:
            continue
        variance = torch.cholesky_inverse(factor).diagonal(dim1=1, dim2=2).mean(0)
        used, size = (1 - ridge.penalty * variance).clamp_min(0), ridge.weights.square().mean(0)
        if not ridge.logistic:
            left = float((ridge.y - ridge.scores(ridge.weights)).square().sum()) / outputs
            noise = max(left / max(rows / copies - float(used.sum()), 1), least_noise)
        typical = (total(size, blocks) + usual) / (total(used, blocks) + 1)
        precision = (total(used, terms) + trust) / (total(size, terms) + trust * typical)
