"""Fit the word model: a linear model of the n-grams and the other columns, for each split.

For classes, it is a weighted sum of several linear fits that go wrong in different ways. For a
value, it is the best of a few ridge regressions. Each split's weights come from that split's
training rows alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np
import torch
from torch import Tensor

from xlnn.common.statistics import thinned
from xlnn.model.members import Layer, Layers, Network
from xlnn.model.ops import Numbers
from xlnn.model.predictor import Link
from xlnn.model.text.member import WordModel
from xlnn.model.text.ngrams import NgramWeights
from xlnn.table.roles.text import FEWEST_CELLS
from xlnn.training.base import Dataset, LossLog
from xlnn.training.encoding.columns import Columns, encode
from xlnn.training.encoding.links import link_targets
from xlnn.training.nets.losses import LOSSES
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan, stream
from xlnn.training.text.design import Design, SparseBlock
from xlnn.training.text.solver import Objective, Solver
from xlnn.training.text.stacking import nonnegative_weights, stacking_rows
from xlnn.training.text_columns import WordScores

_DENSE_CELLS, _DENSE_FEATURES, _MOST_BINS = 25_000_000, 1_000, 8  # for the other columns
_DENSE_WEIGHTS = 40_000  # that are stored for them
_DENSE_SCALE = 0.4  # beside a text, whose vector has a norm of 1
_PENALTY, _STEPS = 0.1, 10  # of the logistic fits
_SCALED_PENALTY, _UNSCALED_SHARE = 0.3, 0.1
_SQUARES_PENALTY, _SQUARES_STEPS = 0.7, 6  # of least squares on 0/1 columns
_FEW_CLASSES = 16  # with more, only the plain fit and naive Bayes earn their time
_PSEUDO_COUNT = 0.25  # of an n-gram in each class
_RIDGE_PENALTY, _RIDGE_STEPS = 0.2, 20
_PENALTY_FACTOR, _PENALTY_MOVES = 7.5, 3
_TINY = 1e-12
_PLAIN_GAIN, _SCALED_GAIN, _SQUARES_GAIN = (0.6, 0.5), (0.5, 0.5), (0.0, 4.0)
_NAIVE_BAYES_GAIN, _BASELINE_GAIN = (0.1, 0.25), (1.0, 0.3)
_LOGGED_ROWS = 2_000


@dataclass(frozen=True)
class WordFit:
    """The word model of each split and, last, that of new rows. Scores are in the link's units."""

    members: tuple[WordModel, ...]
    scores: WordScores
    log: LossLog


@dataclass(frozen=True)
class _Expert:
    """One linear fit of the classes."""

    weights: Tensor  # [features, splits, outputs]
    gain: tuple[float, float]  # the mean and the spread of what its scores tend to be multiplied by


@dataclass(frozen=True)
class _Ridge:
    """One ridge regression of a value, or of its root."""

    squared: bool
    penalty: float
    weights: Tensor  # [features, splits, 1]
    baseline: Tensor  # [splits, 1]
    log: LossLog
    error: float  # the held-out rows' mean squared miss


def fit_words(
    data: Dataset, plan: Plan, link: Link, seed: int, runtime: Runtime, *, report: bool
) -> WordFit:
    """Fit the word model. With `report`, its steps are the run's progress."""
    problem = _WordProblem(data, plan, link, seed, runtime, report)
    return problem.fit_classes() if data.classes else problem.fit_values()


class _WordProblem:
    def __init__(
        self, data: Dataset, plan: Plan, link: Link, seed: int, runtime: Runtime, report: bool
    ) -> None:
        self.data, self.plan, self.link, self.runtime = data, plan, link, runtime
        self.report, self.rows = report, len(data.y)
        x = data.x.copy("F")
        for text in data.texts:
            x[:, text.vector_columns] = np.nan
        features = min(
            _DENSE_CELLS // self.rows, _DENSE_FEATURES, _DENSE_WEIGHTS // max(data.classes, 1)
        )
        categories = data.categories
        columns = Columns(x, categories, features // sum(categories) + 1, FEWEST_CELLS)
        self.encoder = columns.shaped(columns.bins_within(features, _MOST_BINS))
        dense = encode(self.encoder, x)
        self.centre = dense.mean(0)
        dense = torch.cat([dense.sub_(self.centre).mul_(_DENSE_SCALE), torch.ones(self.rows, 1)], 1)
        blocks = [SparseBlock(text.bags, text.text) for text in data.texts]
        self.design = Design(blocks, dense)
        trained = torch.zeros(self.rows, len(plan.splits) + 1, 1)
        for number, split in enumerate(plan.splits):
            trained[split.train, number] = 1
        trained[:, -1] = 1
        self.solver = Solver(self.design, trained, runtime, stream(seed, "words"))

    def fit_classes(self) -> WordFit:
        y = link_targets(self.link, self.data.y, self.data.classes)
        plain = Objective(torch.as_tensor(y, dtype=torch.float32), True, _PENALTY, _STEPS)
        weights, log = self._logged(plain)
        experts = [_Expert(weights, _PLAIN_GAIN), *self._other_experts(plain)]
        baseline = self.solver.baseline(plain.y, logistic=True)
        rows = stacking_rows(self.plan, y.shape[1])
        fold = self.plan.fold[rows]
        held = [self._own_scores(self.design.times, e.weights)[rows] for e in experts]
        design = np.stack([*held, baseline.numpy()[fold]], dtype=float)
        usual, spread = np.array([*(expert.gain for expert in experts), _BASELINE_GAIN]).T
        precision = np.diag(spread**-2.0)
        # A split's gains come from the other splits' rows, so its own rows stay unseen.
        others = [fold != number for number in range(len(baseline))]
        found = [
            nonnegative_weights(design[:, o], y[rows][o], True, usual, precision) for o in others
        ]
        *gains, base_gain = torch.tensor(np.array(found), dtype=torch.float32).T[:, :, None]
        total = torch.zeros_like(weights)
        for expert, gain in zip(experts, gains, strict=True):
            total.addcmul_(expert.weights, gain)
        return self._word_fit(total, baseline * base_gain, log)

    def _other_experts(self, plain: Objective) -> Iterator[_Expert]:
        ratios = self._log_count_ratios(plain.y)
        yield _Expert(ratios, _NAIVE_BAYES_GAIN)
        if self.data.classes > _FEW_CLASSES or self.runtime.out_of_time():
            return
        # Wang and Manning's idea: an n-gram that naive Bayes finds telling may have larger weights.
        scale = self._prior_scale(ratios.square().mean(2, keepdim=True))
        scaled = replace(plain, penalty=_SCALED_PENALTY, scale=scale)
        yield _Expert(self.solver.solve(scaled), _SCALED_GAIN)
        squares = Objective(plain.y, False, _SQUARES_PENALTY, _SQUARES_STEPS)
        yield _Expert(self.solver.solve(squares), _SQUARES_GAIN)

    def _log_count_ratios(self, y: Tensor) -> Tensor:
        """How much likelier each n-gram is in each class than in all, as a log."""
        both = torch.cat([1 - y, y], 1) if y.shape[1] == 1 else y
        classes, trained = both.shape[1], self.solver.trained
        counts = torch.cat(
            [
                self.design.transposed_times(both[:, None] * trained[:, splits], presence=True)
                for splits in self.solver.groups(classes)
            ],
            1,
        )
        counts[self.design.ngrams :] = 0
        totals = counts.sum(0) + 1
        shares, prior = totals / totals.sum(1, keepdim=True), _PSEUDO_COUNT * classes
        logs = counts.div_(shares).add_(prior).log_()
        return logs.diff(dim=2) if y.shape[1] == 1 else logs.sub_(logs.mean(2, keepdim=True))

    def fit_values(self) -> WordFit:
        """Try the target and, if it is skewed, its root; then other penalties; then a refit."""
        y = self.data.y
        forms = (False, True) if 0 <= y.min() < self.link.centre / 2 else (False,)
        first = min((self._ridge(form, _RIDGE_PENALTY) for form in forms), key=attrgetter("error"))
        best = first
        for factor in (_PENALTY_FACTOR, 1 / _PENALTY_FACTOR):
            if best is first:
                best = self._walked(first, factor)
        if not self.runtime.out_of_time():
            # An adaptive ridge: where a few words say it all, it frees them of the others' noise.
            refit = self._ridge(
                best.squared, best.penalty, self._prior_scale(best.weights.square())
            )
            best = min(best, refit, key=attrgetter("error"))
        return self._word_fit(best.weights, best.baseline, best.log, best.squared)

    def _walked(self, best: _Ridge, factor: float) -> _Ridge:
        """Multiply the penalty by a factor for as long as that helps."""
        for _ in range(_PENALTY_MOVES):
            if self.runtime.out_of_time():
                break
            if (found := self._ridge(best.squared, best.penalty * factor)).error >= best.error:
                break
            best = found
        return best

    def _ridge(self, squared: bool, penalty: float, scale: Tensor | None = None) -> _Ridge:
        link, y, held = self.link, self.data.y, self.plan.held
        standard = (y - link.centre) / link.spread
        target = np.sqrt(y / link.spread) if squared else standard
        spread = float(target.std()) + _TINY
        column = torch.as_tensor(target[:, None] / spread, dtype=torch.float32)
        weights, log = self._logged(Objective(column, False, penalty, _RIDGE_STEPS, scale))
        weights, baseline = weights * spread, self.solver.baseline(column, logistic=False) * spread
        scores = self._own_scores(self.design.times, weights)[held, 0]
        scores = scores + baseline.numpy()[self.plan.fold[held], 0]
        if squared:
            scores = scores.clip(0) ** 2 - link.centre / link.spread
        error = float(np.mean((scores - standard[held]) ** 2))
        return _Ridge(squared, penalty, weights, baseline, log, error)

    def _prior_scale(self, strength: Tensor) -> Tensor:
        """[features, splits, 1]: larger weights for the n-grams of more than average strength."""
        strength = strength / (strength[: self.design.ngrams].mean(0).nan_to_num(0) + _TINY)
        strength[self.design.ngrams :] = 1
        return (_UNSCALED_SHARE + (1 - _UNSCALED_SHARE) * strength).sqrt()

    def _own_scores(self, times: Callable[[Tensor], Tensor], weights: Tensor) -> Numbers:
        """[rows, outputs]: each row's scores under the weights of the split that holds it out."""
        scores = np.zeros((self.rows, weights.shape[2]), np.float32)
        for splits in self.solver.groups(weights.shape[2]):
            found = times(weights[:, splits].flatten(1)).view(self.rows, -1, weights.shape[2])
            place = self._split - splits.start
            rows = np.flatnonzero((place >= 0) & (place < found.shape[1]))
            scores[rows] = found.numpy()[rows, place[rows]]
        return scores

    @cached_property
    def _split(self) -> np.ndarray:
        """Each row's split; the last, of all rows, for one that is never held out."""
        return self.plan.fold % (len(self.plan.splits) + 1)

    def _word_fit(
        self, weights: Tensor, baseline: Tensor, log: LossLog, squared: bool = False
    ) -> WordFit:
        *by_text, dense = weights.split_with_sizes(self.design.widths)
        slopes = dense[:-1] * _DENSE_SCALE
        biases = baseline + dense[-1] - torch.einsum("f,fso->so", self.centre, slopes)
        columns = np.array([np.r_[text.score_columns] for text in self.data.texts])
        offset = np.full(weights.shape[2], -self.link.centre / self.link.spread if squared else 0.0)

        def member(split: int) -> WordModel:
            layer = Layer(slopes[:, split].half().numpy(), biases[split].double().numpy())
            others = Network(self.encoder, (Layers((layer,)),))
            return WordModel(columns, others, squared, np.ones(1), np.zeros(1), offset)

        pairs = zip(self.design.blocks, by_text, strict=True)
        scores = WordScores(
            tuple(NgramWeights.of(part[:, -1].numpy()) for part in by_text),
            tuple(self._own_scores(block.times, part) for block, part in pairs),
        )
        return WordFit(tuple(map(member, range(len(baseline)))), scores, log)

    def _logged(self, objective: Objective) -> tuple[Tensor, LossLog]:
        """Solve, and log the loss of the first split's training and held-out rows at each step."""
        outputs, split = objective.y.shape[1], self.plan.splits[0]
        name = ("bce" if outputs == 1 else "cross-entropy") if objective.logistic else "mse"
        loss, totals = LOSSES[name], []
        samples = [thinned(rows, _LOGGED_ROWS) for rows in (split.train, split.held)]

        def watch(scores: Tensor) -> None:
            totals.append([loss.totals(scores[rows, 0], objective.y[rows]) for rows in samples])
            if self.report and objective.logistic:
                rows, held_loss, _ = totals[-1][1]
                self.runtime.progress(len(totals) / objective.steps, len(totals), held_loss / rows)

        weights = self.solver.solve(objective, watch)
        rows, losses, right = np.array(totals).T
        accuracy = right / rows if objective.logistic else (None, None)
        words = loss.label if objective.logistic else f"{loss.label} (scaled target)"
        train, held = losses / rows
        steps = np.arange(1.0, len(totals) + 1)
        return weights, LossLog(words, steps, train, held, accuracy[0], accuracy[1])
