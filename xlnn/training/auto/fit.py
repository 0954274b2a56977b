"""The default model: several kinds of model, blended by how well each predicts held-out rows."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from xlnn.model.members import Network
from xlnn.model.predictor import Predictor
from xlnn.training.auto.blend import Blend, choose_blend, earns_weight
from xlnn.training.auto.distil import distil
from xlnn.training.auto.members.additive import fit_additive, fit_linear
from xlnn.training.auto.members.kernel import fit_kernel
from xlnn.training.auto.members.lightgbm_api import is_available
from xlnn.training.auto.members.networks import fit_networks
from xlnn.training.auto.members.quadratic import fit_quadratic
from xlnn.training.auto.members.trees import TreeTraining, can_boost
from xlnn.training.auto.problem import MemberFit, Problem, make_problem
from xlnn.training.auto.tuning import MemberKind
from xlnn.training.base import Dataset
from xlnn.training.model_fit import ModelFit
from xlnn.training.options import NetworkOptions, TrainingOptions
from xlnn.training.runtime import Runtime
from xlnn.training.splits import Plan

# The members that are solved for. Each returns None for a table that does not suit it.
_SOLVED: dict[MemberKind, Callable[[Problem], MemberFit | None]] = {
    MemberKind.ADDITIVE: fit_additive,
    MemberKind.KERNEL: fit_kernel,
}
_ROBUST_LOSSES = ("mae", "huber")  # only the networks obey them; other members would undo that
_NETWORKS_UNUSED = (
    "The training options steer auto's neural networks, but a simpler model was kept instead. "
    "To keep the network, set model to mlp."
)
_NO_TREES = (
    "Decision trees were left out, as LightGBM could not be loaded, so the model may be less "
    "accurate. Install xlnn again; on a Mac, run: brew install libomp"
)


def fit_auto(data: Dataset, plan: Plan, options: TrainingOptions, runtime: Runtime) -> ModelFit:
    """Fit the members and blend them; under `formulas`, distil the blend into one network."""
    problem = make_problem(data, plan, options, runtime)
    with runtime.stage(0.5) if options.formulas else nullcontext():
        line, networks, blend = _fit_members(problem)
        blend = _better_surface(problem, line, blend) or blend
    baseline = Blend(problem, [line]).model_fit(data)
    fit = blend.model_fit(data, networks.log if networks else None)
    if options.network.any_given and not any(member is networks for member in blend.fits):
        fit = replace(fit, warnings=(_NETWORKS_UNUSED,))
    if networks and not is_available():
        fit = replace(fit, warnings=(*fit.warnings, _NO_TREES))
    if options.formulas and not _small(fit.predictor):
        teacher, told = fit, fit.description
        student = distil(problem, teacher.predictor, teacher.fold)
        fit = replace(
            replace(blend, fits=[student], weights=(1.0,)).model_fit(data, student.log),
            description=f"One small neural network, taught to imitate {told[0].lower()}{told[1:]}",
            full=teacher.predictor,
            full_outputs=teacher.outputs,
        )
    return replace(fit, line=baseline.predictor, linear=baseline.outputs)


def fit_alone(
    fit: Callable[[Problem], MemberFit],
    data: Dataset,
    plan: Plan,
    options: TrainingOptions,
    runtime: Runtime,
) -> ModelFit:
    """Fit one member that is no network, as a model by itself."""
    problem = make_problem(data, plan, replace(options, network=NetworkOptions()), runtime)
    return Blend(problem, [fit(problem)]).model_fit(data)


def _fit_members(problem: Problem) -> tuple[MemberFit, MemberFit | None, Blend]:
    """The straight line, the networks if any were trained, and the blend to keep."""
    options, tuning = problem.options.network, problem.tuning.blend
    if not problem.columns.width:
        average = replace(fit_linear(problem), kind=MemberKind.AVERAGE)
        return average, None, Blend(problem, [average])
    few = len(problem.plan.distinct) < tuning.fewest_rows
    # An exact line spares all other work, but on a long table that is not worth waiting for.
    may_be_exact = not problem.classify and len(problem.y) < tuning.large_rows
    early = fit_linear(problem) if few or may_be_exact else None
    if early and (few or early.kind is MemberKind.EXACT_LINE):
        return early, fit_networks(problem) if options.any_given else None, Blend(problem, [early])
    kinds = [] if options.loss in _ROBUST_LOSSES else [kind for kind, _ in tuning.members]
    networks, line, fits = _fit_side_by_side(problem, kinds, early)
    if line.kind is MemberKind.EXACT_LINE:
        return line, networks, Blend(problem, [line])
    return line, networks, choose_blend(problem, line, fits)


def _fit_side_by_side(
    problem: Problem, kinds: Sequence[MemberKind], line: MemberFit | None
) -> tuple[MemberFit, MemberFit, list[MemberFit]]:
    """Return the networks, the straight line, and all members that may join the blend.

    The networks train in this thread, which reports progress, and the other kinds beside them.
    """
    runtime = problem.runtime
    jobs: list[Callable[[], MemberFit | None]] = [
        lambda: line or fit_linear(problem),
        *(partial(_if_in_time, fit, problem) for kind, fit in _SOLVED.items() if kind in kinds),
    ]
    started = [(runtime.start(job), job) for job in jobs]
    trees = TreeTraining(problem) if MemberKind.TREES in kinds and can_boost(problem) else None
    networks = fit_networks(problem)
    first_fold = trees.first_fold() if trees else None
    straight, *solved = runtime.finish(started)
    assert straight is not None
    fits = [networks, *filter(None, solved)]
    if trees and first_fold and earns_weight(problem, fits, first_fold):
        fits += filter(None, [trees.finish()])
    elif trees:
        trees.abandon()
    return networks, straight, fits


def _better_surface(problem: Problem, line: MemberFit, blend: Blend) -> Blend | None:
    """A quadratic surface, if it tests better than both the straight line and the blend."""
    steered = problem.options.network.loss in _ROBUST_LOSSES
    if steered or line.kind is not MemberKind.LINE or not (fit := fit_quadratic(problem)):
        return None
    surface = Blend(problem, [fit])
    to_beat = problem.tuning.quadratic.error_share * Blend(problem, [line]).error
    return surface if surface.error < min(to_beat, blend.error) else None


def _if_in_time(fit: Callable[[Problem], MemberFit | None], problem: Problem) -> MemberFit | None:
    return None if problem.runtime.out_of_time() else fit(problem)


def _small(predictor: Predictor) -> bool:
    return all(isinstance(one, Network) and len(one.nets) == 1 for one in predictor.members)
