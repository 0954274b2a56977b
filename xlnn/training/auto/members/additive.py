"""Straight-line and additive models, whose penalties follow the marginal likelihood."""

from enum import IntEnum

import numpy as np
import torch
from torch import Tensor

from xlnn.model.features import Encoder, QuadraticEncoder
from xlnn.model.members import Layer, Layers, Network
from xlnn.model.ops import Indices
from xlnn.training.auto.calibration import Calibration
from xlnn.training.auto.members.ridge import Ridge, cross_validate
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.encoding.columns import encode

_LEAST_SQUARES_PENALTY = 1e-9  # only keeps the solve stable
_ROUNDING = 1e-12


class _Block(IntEnum):
    """The kinds of weight, in the design's order."""

    INTERCEPT = 0
    LINE = 1
    FLAG = 2
    RAMP = 3
    SQUARE = 4
    PRODUCT = 5


def fit_linear(problem: Problem) -> MemberFit:
    """Fit a straight line; by plain least squares if the rows follow it all but exactly."""
    return fit_encoded(problem, problem.columns.shaped(0, soft=False), MemberKind.LINE)


def fit_additive(problem: Problem) -> MemberFit:
    """Fit a sum of piecewise straight curves, one for each column."""
    tuning, outputs = problem.tuning.ridge, problem.y.shape[1]
    bins = problem.columns.bins_within(int(tuning.features / outputs ** (1 / 3)), tuning.bins)
    return fit_encoded(problem, problem.columns.shaped(bins), MemberKind.ADDITIVE)


def fit_encoded(problem: Problem, encoder: Encoder, kind: MemberKind) -> MemberFit:
    """Fit a penalised linear or logistic model of the encoder's features."""
    tuning, width, (rows, outputs) = problem.tuning.ridge, len(encoder.columns) + 1, problem.y.shape
    # A logistic fit solves for each class apart. When that costs too much, classes are fitted as
    # 0/1 columns by least squares, all at once.
    logistic = (
        problem.classify
        and outputs <= tuning.logistic_outputs
        and outputs * min(width, rows) ** 3 < tuning.logistic_work
    )
    sample = _affordable_rows(problem, width, logistic)
    design = encode(encoder, problem.columns.x[sample], torch.float64)
    mean = design.mean(0)
    design -= mean
    blocks, terms = _terms(encoder)
    from_0_to_1 = (blocks[1:] == _Block.FLAG) | (blocks[1:] == _Block.RAMP)
    scale = torch.ones_like(mean)
    scale[~from_0_to_1] = 1 / (design[:, ~from_0_to_1].square().mean(0).sqrt() + _ROUNDING)
    design *= scale
    basis = None
    if width > max(len(sample), tuning.few_features):
        # The rows span fewer directions than there are features, and cannot tell which matter.
        basis = torch.linalg.qr(design.T)[0]
        design = design @ basis
        blocks = terms = torch.arange(design.shape[1] + 1).clamp(max=_Block.LINE)
    design = torch.nn.functional.pad(design, (1, 0), value=1.0)
    design = design.float() if logistic else design
    y = torch.as_tensor(problem.y[sample], dtype=design.dtype)
    penalty = torch.full((design.shape[1],), _LEAST_SQUARES_PENALTY, dtype=torch.float64)
    ridge = Ridge(design, y, penalty, logistic)
    if kind is MemberKind.LINE and not problem.classify and _is_exact(ridge, problem):
        kind, ridge.prior_mean = MemberKind.EXACT_LINE, ridge.weights
    else:
        _tune_penalties(ridge, blocks, terms, problem)
    ridge.weights, factor = ridge.newton(ridge.weights)

    def member(weights: Tensor, calibration: Calibration) -> Network:
        slopes = (weights[:, 1:] if basis is None else weights[:, 1:] @ basis.T) * scale
        whole = torch.cat([(weights[:, 0] - slopes @ mean)[None], slopes.T]).numpy()
        weight, bias = calibration.folded_into(whole)
        layer = Layer(weight.astype(np.float32) if problem.classify else weight, bias)
        return Network(encoder, (Layers((layer,)),), against_rest=logistic and outputs > 1)

    return cross_validate(kind, problem, sample, ridge, factor, member, clip=encoder.soft)


def _affordable_rows(problem: Problem, width: int, logistic: bool) -> Indices:
    tuning = problem.tuning.ridge
    if width > tuning.wide:
        return problem.sample(tuning.wide)
    passes = tuning.logistic_passes * problem.y.shape[1] if logistic else 1
    cells = min(tuning.work / passes / width, tuning.cells)
    return problem.sample(np.clip(cells / width, *tuning.rows))


def _terms(encoder: Encoder) -> tuple[Tensor, Tensor]:
    """Number each weight's block and its term, which is one column's weights in one block."""
    flags = len(encoder.flag_columns) + len(encoder.blank_columns)
    plain = [_Block.INTERCEPT, _Block.LINE, _Block.FLAG, _Block.RAMP]
    blocks = np.repeat(plain, [1, len(encoder.numbers), flags, len(encoder.ramp_lines)])
    if isinstance(encoder, QuadraticEncoder):
        squares = encoder.left == encoder.right
        blocks = np.r_[blocks, np.where(squares, _Block.SQUARE, _Block.PRODUCT)]
    terms = np.unique(np.r_[0, encoder.columns] * len(_Block) + blocks, return_inverse=True)[1]
    return torch.from_numpy(blocks), torch.from_numpy(terms)


def _is_exact(ridge: Ridge, problem: Problem) -> bool:
    """Solve by least squares, and say whether that leaves next to nothing, with rows to spare."""
    rows, width = ridge.design.shape
    distinct, rank = min(rows, len(problem.plan.distinct)), width
    if distinct <= 2 * width:
        rank = int(torch.linalg.matrix_rank(ridge.gram, rtol=_ROUNDING))
    ridge.weights = ridge.newton(ridge.weights)[0]
    squared_error = float((ridge.y - ridge.scores(ridge.weights)).square().mean()) * distinct
    degrees_of_freedom = distinct - rank
    if degrees_of_freedom > 1:
        return squared_error < problem.tuning.ridge.exact_variance * degrees_of_freedom
    return squared_error < _ROUNDING and (degrees_of_freedom == 1 or rank <= 2)


def _tune_penalties(ridge: Ridge, blocks: Tensor, terms: Tensor, problem: Problem) -> None:
    """MacKay's evidence updates: one penalty for each term, pooled with the rest of its block.

    A weight's degrees of freedom are dof = 1 - penalty * (H^-1)_jj. A term's prior precision
    becomes sum(dof) / sum(w ** 2), and the noise the squared error over rows - sum(dof). The
    penalty is their product.
    """

    def total(values: Tensor, groups: Tensor) -> Tensor:
        return torch.bincount(groups, values)[groups]

    tuning, (outputs, rows) = problem.tuning.ridge, ridge.y.shape
    # Repeated rows are no fresh evidence, so they count as noisier.
    copies = len(problem.y) / len(problem.plan.distinct)
    precision = torch.where(blocks == _Block.RAMP, tuning.ramp_precision, tuning.precision).double()
    if ridge.logistic:
        spread, noise, usual = 1.0, copies, tuning.usual_logistic_variance
    else:
        spread = float(ridge.y.var(1, correction=0).mean()) + _ROUNDING
        noise, usual = copies * (tuning.noise * spread), tuning.usual_variance * spread
        precision *= tuning.regression_precision / spread
    narrow = ridge.design.shape[1] < tuning.wide_share * rows
    least_noise = spread * (tuning.least_noise if narrow else tuning.least_wide_noise)
    pooling = 1 + tuning.pooling * int(terms.max()) * copies / rows  # few rows cannot rank terms
    # With more features than rows, a held row's centred features are minus the sum of the others',
    # so a penalty on a least-squares intercept would give its target away.
    intercept_penalty = tuning.intercept_penalty if ridge.logistic else 0.0
    for iteration in range(tuning.iterations):
        ridge.penalty = torch.where(
            blocks == _Block.INTERCEPT, intercept_penalty, precision * noise
        )
        ridge.weights, factor = ridge.newton(ridge.weights)
        if problem.runtime.out_of_time():
            break
        if ridge.logistic and iteration < tuning.logistic_warm_up:
            continue
        variance = torch.cholesky_inverse(factor).diagonal(dim1=1, dim2=2).mean(0)
        dof, squares = (1 - ridge.penalty * variance).clamp_min(0), ridge.weights.square().mean(0)
        if not ridge.logistic:
            squared_error = float((ridge.y - ridge.scores(ridge.weights)).square().sum()) / outputs
            noise = max(squared_error / max(rows / copies - float(dof.sum()), 1), least_noise)
        block_variance = (total(squares, blocks) + usual) / (total(dof, blocks) + 1)
        precision = (total(dof, terms) + pooling) / (
            total(squares, terms) + pooling * block_variance
        )
