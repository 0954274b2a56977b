"""The default model: several kinds of model, blended by how well each predicts held-out rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from xlnn.model.members import Network
from xlnn.model.predictor import Predictor
from xlnn.settings import Settings
from xlnn.training.auto.blend import Blend, choose_blend
from xlnn.training.auto.distil import distil
from xlnn.training.auto.members.additive import EXACT_LINE, fit_additive, fit_linear
from xlnn.training.auto.members.kernel import fit_kernel
from xlnn.training.auto.members.networks import fit_nets
from xlnn.training.auto.members.trees import fit_trees
from xlnn.training.auto.problem import Fitted, Problem, pose
from xlnn.training.base import Dataset
from xlnn.training.nets.losses import choose_loss
from xlnn.training.outcome import Outcome
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan

_NETWORK_OPTIONS = (
    *("hidden", "activation", "optimizer", "lr", "momentum"),
    *("weight_decay", "epochs", "batch_size", "loss", "scale"),
)
_FEWEST_ROWS = 20  # for anything but a straight line
_NETWORKS_FAVOUR = 4.0
_OTHERS: dict[Callable[[Problem], Fitted | None], float] = {
    fit_additive: 1.0,
    fit_kernel: 3.0,
    fit_trees: 1.0,
}
_NETWORKS_UNUSED = (
    "The training options steer auto's neural networks, but a simpler model was kept instead. "
    "To keep the network, set model to mlp."
)


def fit_auto(data: Dataset, plan: Plan, settings: Settings, runtime: Runtime) -> Outcome:
    problem = pose(data, plan, settings.seed, runtime, choose_loss(settings.loss, data.classes)[1])
    steered = any(getattr(settings, name) is not None for name in _NETWORK_OPTIONS)
    with runtime.using(0.5 if settings.formulas else 1):
        line, nets, blend = _fit_members(problem, settings, steered)
    baseline = Blend(problem, [line]).outcome(data)
    outcome = blend.outcome(data, nets.log if nets else None)
    if steered and not any(fit is nets for fit in blend.fits):
        outcome = replace(outcome, warnings=(_NETWORKS_UNUSED,))
    if settings.formulas and not _small(outcome.predictor):
        full, told = outcome, outcome.description
        small = distil(problem, settings, full.predictor, full.fold)
        outcome = replace(
            replace(blend, fits=[small], weights=(1.0,)).outcome(data, small.log),
            description=f"One small neural network, taught to imitate {told[0].lower()}{told[1:]}",
            full=full.predictor,
            full_outputs=full.outputs,
        )
    return replace(outcome, line=baseline.predictor, linear=baseline.outputs)


def fit_alone(
    fit: Callable[[Problem], Fitted],
    data: Dataset,
    plan: Plan,
    settings: Settings,
    runtime: Runtime,
) -> Outcome:
    """One member, as a model by itself."""
    problem = pose(data, plan, settings.seed, runtime)
    return Blend(problem, [fit(problem)]).outcome(data)


def _fit_members(
    problem: Problem, settings: Settings, steered: bool
) -> tuple[Fitted, Fitted | None, Blend]:
    """The straight line, the networks if any were trained, and the blend to keep."""
    if not problem.columns.width:
        average = replace(fit_linear(problem), name="the average, since no input varies")
        return average, None, Blend(problem, [average])
    few = len(problem.plan.distinct) < _FEWEST_ROWS
    early = fit_linear(problem) if few or not problem.classify else None
    if early and (few or early.name == EXACT_LINE):
        return early, fit_nets(problem, settings) if steered else None, Blend(problem, [early])
    # The other members minimise squared errors, which would undo the choice of another loss.
    others = {} if settings.loss in ("mae", "huber") else _OTHERS
    jobs: list[Callable[[], Fitted | None]] = [
        partial(fit_nets, problem, settings),
        lambda: early or fit_linear(problem),
        *(partial(_if_time, fit, problem) for fit in others),
    ]
    nets, line, *fits = problem.runtime.together(jobs)
    assert line is not None
    favoured = zip([nets, *fits], [_NETWORKS_FAVOUR, *others.values()], strict=True)
    return line, nets, choose_blend(problem, line, [(fit, usual) for fit, usual in favoured if fit])


def _if_time(fit: Callable[[Problem], Fitted | None], problem: Problem) -> Fitted | None:
    return None if problem.runtime.late(0.4 * problem.runtime.limit) else fit(problem)


def _small(predictor: Predictor) -> bool:
    return all(isinstance(one, Network) and len(one.nets) == 1 for one in predictor.members)
