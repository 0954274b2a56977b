"""A quadratic response surface, which is what a designed experiment is laid out to fit."""

from dataclasses import replace

import numpy as np

from xlnn.model.features import QuadraticEncoder
from xlnn.training.auto.members.additive import fit_encoded
from xlnn.training.auto.problem import MemberFit, Problem
from xlnn.training.auto.tuning import MemberKind


def fit_quadratic(problem: Problem) -> MemberFit | None:
    """Fit the fullest surface that the rows can determine, if the table is a small one."""
    tuning, rows = problem.tuning.quadratic, len(problem.plan.distinct)
    line = problem.columns.shaped(0, soft=False)
    room = rows - 1 - len(line.columns) - tuning.spare_rows
    if problem.classify or rows > tuning.most_rows or room < 1:
        return None
    left, right = np.triu_indices(len(line.columns) - len(line.blank_columns))
    squares = (left == right) & np.isin(line.columns[left], problem.columns.numbers)
    pairs = line.columns[left] != line.columns[right]
    number_pairs = pairs & (right < len(line.numbers))
    for terms in (squares | pairs, squares | number_pairs, squares):
        if 0 < terms.sum() <= room:
            encoder = QuadraticEncoder(**vars(line), left=left[terms], right=right[terms])
            return fit_encoded(_testing_centre_runs_singly(problem), encoder, MemberKind.QUADRATIC)
    return None


def _testing_centre_runs_singly(problem: Problem) -> Problem:
    """A design repeats its centre on purpose, and without any centre run it may fix no surface.

    So where one setting of the inputs recurs, its rows are left out one at a time, not together.
    """
    plan, x = problem.plan, np.nan_to_num(problem.columns.x)
    _, same, counts = np.unique(x, axis=0, return_inverse=True, return_counts=True)
    if plan.forward or np.count_nonzero(counts > 1) > 1:
        return problem
    singly = plan.leave_one_out | ((counts[same] > 1) & (problem.plan.fold >= 0))
    return replace(problem, plan=replace(plan, leave_one_out=singly))
