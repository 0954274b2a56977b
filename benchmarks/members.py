"""What each member of `auto` adds: how far the test error rises when the blend goes without it.

Each member is fitted once on each split, and the blend is chosen again without each in turn.
"""

import argparse

import numpy as np
import pandas as pd
from tables import ACCURACY_SETS, Task, error, tasks

from xlnn.training.auto.blend import choose_blend
from xlnn.training.auto.members.additive import fit_additive, fit_linear
from xlnn.training.auto.members.kernel import fit_kernel
from xlnn.training.auto.members.networks import fit_networks
from xlnn.training.auto.members.trees import TreeTraining, can_boost
from xlnn.training.auto.problem import MemberFit, Problem, make_problem
from xlnn.training.auto.tuning import TUNING
from xlnn.training.options import TrainingOptions
from xlnn.training.runtime import running
from xlnn.training.splits import make_plan

KINDS = {kind.name.lower(): kind for kind, _ in TUNING.blend.members}
NOTICEABLE = 1.01


def every_member(problem: Problem) -> list[MemberFit]:
    fits = [fit_networks(problem), fit_additive(problem), fit_kernel(problem)]
    if can_boost(problem):
        trees = TreeTraining(problem)
        trees.first_fold()
        fits.append(trees.finish())
    return [fit for fit in fits if fit]


def errors_without(task: Task) -> pd.Series:
    """Return the mean test error without each member, over that of the whole blend."""
    options, folds = TrainingOptions(), []
    for data, test, truth in task.datasets():
        with running(options, None) as runtime:
            problem = make_problem(data, make_plan(data), options, runtime)
            line, fits = fit_linear(problem), every_member(problem)
            found = {}
            for name, left_out in {"whole": None, **KINDS}.items():
                blend = choose_blend(problem, line, [f for f in fits if f.kind is not left_out])
                found[name] = error(truth, blend.predictor().predict(test))
        folds.append(found)
    means = pd.DataFrame(folds).mean()
    return means.drop("whole") / means["whole"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=ACCURACY_SETS, default=["tune", "report"])
    ratios = pd.DataFrame({t.name: errors_without(t) for t in tasks(*parser.parse_args().sets)}).T
    overall = {
        "geometric mean": np.exp(np.log(ratios).mean()),
        "lowest": ratios.min(),
        "highest": ratios.max(),
        "tables 1% worse": (ratios > NOTICEABLE).sum(),
    }
    for table in (ratios, pd.DataFrame(overall)):
        print(table.to_string(float_format="{:.3f}".format), end="\n\n")


if __name__ == "__main__":
    main()
