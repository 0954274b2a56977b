"""How sure a measured error is. Each `Target` says how its own error is measured."""

from xlnn.common.statistics import Z90, Groups, standard_error
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget, Target

_FEWEST_FOR_INTERVAL = 3


def figure_interval(
    target: Target, y: Floats, outputs: Floats, groups: Groups
) -> tuple[float, float] | None:
    """The 90% confidence interval of the typical miss or the accuracy."""
    if len(y) < _FEWEST_FOR_INTERVAL:
        return None
    if isinstance(target, ClassTarget):
        return _wilson_interval((target.chosen(outputs) == y).astype(float), groups)
    misses = target.row_misses(y, outputs)
    mean, margin = float(misses.mean()), Z90 * standard_error(misses, groups)
    return max(mean - margin, 0.0), mean + margin


def _wilson_interval(right: Floats, groups: Groups) -> tuple[float, float]:
    """For the share of ones. Unlike the usual interval, it stays open when all rows are ones."""
    share, error = float(right.mean()), standard_error(right, groups)
    # Rows that come in groups tell as much as fewer independent ones would.
    rows = min(len(right), share * (1 - share) / error**2) if error > 1e-9 else len(right)
    shrink = 1 + Z90**2 / rows
    centre = (share + Z90**2 / (2 * rows)) / shrink
    margin = Z90 * (share * (1 - share) / rows + (Z90 / (2 * rows)) ** 2) ** 0.5 / shrink
    return max(centre - margin, 0.0), min(centre + margin, 1.0)
