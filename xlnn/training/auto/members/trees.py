"""Gradient-boosted trees, for thresholds and rules: one LightGBM model for each fold."""

import math
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from xlnn.common.statistics import thinned
from xlnn.model.chunks import in_chunks
from xlnn.model.forest import Forest
from xlnn.model.ops import NUMPY, Floats, Indices
from xlnn.training.auto.members.lightgbm_api import (
    BinnedRows,
    Booster,
    Parameters,
    is_available,
)
from xlnn.training.auto.members.lightgbm_export import to_forest
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.tuning import MemberKind

_OBJECTIVES = {"value": "l2", "sigmoid": "binary", "softmax": "multiclass"}
_FIXED: Parameters = {
    "verbosity": -1,
    "num_threads": 1,  # the folds get the threads
    "deterministic": True,
    "force_col_wise": True,  # else LightGBM chooses by timing both ways
    "min_data_in_bin": 1,
    "bin_construct_sample_cnt": 20_000,
    "max_cat_to_onehot": 2**16,  # a question about a category names one level
    "cat_smooth": 0,
}


@dataclass(frozen=True)
class _Boosted:
    """One fold's model, with its loss on the held rows after each stretch of rounds."""

    booster: Booster
    losses: list[float]  # summed over the rows


def can_boost(problem: Problem) -> bool:
    """Whether trees can be a member: there are few enough classes, and LightGBM loads."""
    return problem.y.shape[1] <= problem.tuning.trees.most_outputs and is_available()


class TreeTraining:
    """The folds' boosting, which begins as soon as a thread is free.

    The caller judges it by `first_fold`, and then calls either `finish` or `abandon`. So trees
    that would get no weight cost little time.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.tuning, runtime = problem, problem.tuning.trees, problem.runtime
        self.sample = problem.sample(self.tuning.most_rows)
        self.rows: BinnedRows | None = None
        self.binning, self.abandoned = threading.Lock(), False
        jobs = [partial(self._boost, number) for number in range(len(problem.plan.splits))]
        # With one thread they wait their turn, so that a time limit goes to the networks first.
        self.started = [(runtime.start(j) if runtime.threads > 1 else Future(), j) for j in jobs]
        self.folds: list[_Boosted] = []

    def first_fold(self) -> MemberFit | None:
        """Return the first fold as a member with scores for its own rows; None if time ran out."""
        problem = self.problem
        self.folds = problem.runtime.finish(self.started[:1])
        if not self.folds[0].losses:
            return None
        forest = self._forest(self.folds[0].booster.trees(self._rounds()))
        held, scores = problem.plan.splits[0].held, np.full(problem.y.shape, np.nan)
        held = thinned(held, self.tuning.judged_rows)
        scores[held] = in_chunks(partial(forest, NUMPY), problem.columns.x[held])
        return MemberFit(MemberKind.TREES, forest, lambda _: forest, scores)

    def finish(self) -> MemberFit | None:
        """Return the member of all the folds; None if time ran out."""
        problem = self.problem
        self.folds += problem.runtime.finish(self.started[1:])
        if not all(fold.losses for fold in self.folds):
            return None
        rounds = self._rounds()
        every = self._forest(*(fold.booster.trees(rounds) for fold in self.folds))
        if not problem.plan.forward:
            final = every.of_models(slice(problem.tuning.blend.most_averaged))
        elif problem.runtime.out_of_time():
            return None
        else:  # no fold has seen the latest rows
            latest = Booster(self._binned_rows(), None, self._seed(len(self.folds)))
            latest.grow(rounds)
            final = self._forest(latest.trees(rounds))
        of_fold = cache(lambda split: every.of_models(slice(split, split + 1)))
        return MemberFit(MemberKind.TREES, final, of_fold, problem.out_of_fold_scores(of_fold))

    def abandon(self) -> None:
        """Stop the other folds."""
        self.abandoned = True
        for future, _ in self.started:
            future.cancel()

    def _binned_rows(self) -> BinnedRows:
        """The first fold to begin makes them for all."""
        with self.binning:
            if self.rows is None:
                parameters = _parameters(self.problem, exact=_follows_a_rule(self.problem))
                self.rows = _binned(self.problem, self.sample, parameters)
            return self.rows

    def _boost(self, number: int) -> _Boosted:
        """Boost one fold until its held rows' loss has stopped falling."""
        tuning, split = self.tuning, self.problem.plan.splits[number]
        train, held = (_places(self.sample, part) for part in (split.train, split.held))
        rows = self._binned_rows()
        booster = Booster(rows.take(train), rows.take(held), self._seed(number))
        losses: list[float] = []
        most, best, best_at = _most_rounds(self.problem) // tuning.stretch, math.inf, 0
        while len(losses) < min(most, best_at + tuning.patience):
            if self.abandoned or self.problem.runtime.out_of_time():
                break
            booster.grow(tuning.stretch)
            losses.append(booster.held_loss() * len(held))
            if losses[-1] < best * (1 - tuning.least_gain):
                best, best_at = losses[-1], len(losses)
        return _Boosted(booster, losses)

    def _rounds(self) -> int:
        """The number of rounds with which the finished folds do best together."""
        curves = [fold.losses for fold in self.folds]
        longest = max(map(len, curves))
        losses = [_continued(curve, longest) for curve in curves]
        return (1 + int(np.sum(losses, 0).argmin())) * self.tuning.stretch

    def _forest(self, *models: str) -> Forest:
        known = self.problem.columns.known
        medians = np.array([values[len(values) // 2] if len(values) else 0 for values in known])
        return to_forest(models, self.problem.y.shape[1], medians)

    def _seed(self, fold: int) -> int:
        return int(self.problem.random(f"trees {fold}").integers(2**31))


def _continued(losses: list[float], length: int) -> Floats:
    """A fold's losses, which after it stopped go on rising as they had since their lowest."""
    best = int(np.argmin(losses))
    slope = (losses[-1] - losses[best]) / max(len(losses) - 1 - best, 1)
    return np.concatenate([losses, losses[-1] + slope * np.arange(1, length - len(losses) + 1)])


def _follows_a_rule(problem: Problem) -> bool:
    """Whether a few hasty rounds do far better when they see every column, finely cut.

    Hiding columns from each split guards against noise, but it blurs a rule that holds exactly.
    """
    tuning, split = problem.tuning.trees, problem.plan.splits[-1]
    if problem.columns.x.shape[1] > tuning.columns:
        return False
    sample = problem.sample(tuning.probe_rows)
    train, held = _places(sample, split.train), _places(sample, split.held)

    def loss(exact: bool) -> float:
        parameters = {**_parameters(problem, exact), "learning_rate": tuning.probe_lr}
        rows = _binned(problem, sample, parameters)
        booster = Booster(rows.take(train), rows.take(held), seed=0)
        booster.grow(tuning.stretch)
        return booster.held_loss()

    return loss(exact=True) < tuning.probe_share * loss(exact=False)


def _places(sample: Indices, rows: Indices) -> Indices:
    """Where these rows are in the sample. LightGBM needs at least one."""
    places = np.flatnonzero(np.isin(sample, rows))
    return places if len(places) else np.arange(1)


def _binned(problem: Problem, rows: Indices, parameters: Parameters) -> BinnedRows:
    """Rare levels count as blank, since their level effects speak for them."""
    x, y = problem.columns.x[rows], problem.y[rows]
    for j, common in problem.columns.levels.items():
        x[~np.isin(x[:, j], common), j] = np.nan
    return BinnedRows.of(x, y[:, 0] if y.shape[1] == 1 else y.argmax(1), parameters)


def _leaves(problem: Problem) -> int:
    tuning, (rows, outputs) = problem.tuning.trees, problem.y.shape
    leaves = min(tuning.leaves_per_root_row * math.sqrt(rows), tuning.leaves_per_round / outputs)
    return int(np.clip(leaves, *tuning.leaves))


def _most_rounds(problem: Problem) -> int:
    """As many as time and the stored model's size allow."""
    tuning, outputs = problem.tuning.trees, problem.y.shape[1]
    models = min(len(problem.plan.splits), problem.tuning.blend.most_averaged)
    storable = tuning.stored_leaves // (models * outputs * _leaves(problem))
    return min(int(tuning.summed_lr / _learning_rate(problem)), storable)


def _learning_rate(problem: Problem) -> float:
    """Many rows make each round both slower and surer, so they take longer steps."""
    tuning = problem.tuning.trees
    return float(np.clip(tuning.lr_per_root_row * math.sqrt(len(problem.y)), *tuning.lr))


def _parameters(problem: Problem, exact: bool) -> Parameters:
    tuning, width = problem.tuning.trees, problem.columns.x.shape[1]
    tree_share = float(np.clip(tuning.columns / width, tuning.least_tree_share, 1))
    bins = int(np.clip(tuning.all_bins / max(len(problem.columns.numbers), 1), *tuning.bins))
    categories = ",".join(map(str, problem.columns.levels))
    random_cuts = problem.classify and len(problem.y) < tuning.random_cut_rows and not exact
    return {
        **_FIXED,
        **({"categorical_feature": categories} if categories else {}),
        "objective": _OBJECTIVES[problem.link.kind],
        "num_class": problem.y.shape[1],
        "num_leaves": _leaves(problem),
        "extra_trees": random_cuts,
        "learning_rate": _learning_rate(problem),
        "min_data_in_leaf": tuning.leaf_rows,
        "lambda_l2": tuning.logit_penalty if problem.classify else tuning.value_penalty,
        "feature_fraction": tree_share,
        "feature_fraction_bynode": 1 if exact else min(tuning.split_share / tree_share, 1),
        "max_bin": tuning.exact_bins if exact else bins,
    }
