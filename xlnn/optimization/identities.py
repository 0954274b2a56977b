"""Find the exact relations among the variables: shares that add up, totals and products.

The last variable of each relation is worked out from the others, so that every choice keeps it.
A product is a sum of logarithms, so one search finds both kinds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xlnn.model.ops import Floats, Indices
from xlnn.optimization.variables import Variable

_SUSPECT = 0.3  # of a variable's spread: with less left unexplained, it is looked at closely
_LOOSEST = 0.15  # and with more, rounding does not excuse it
_EXACT = 1e-4
_ROUNDING = 1.5  # times the error that rounding the cells would cause
_KEPT_ROWS = 0.95  # the others may be typing mistakes
_SPARE_ROWS = 4  # beyond the number of coefficients; with fewer, anything fits
_SLIGHT = 0.02  # of the largest term


@dataclass(frozen=True)
class Identity:
    """variable = coefficients @ sources + constant, or the same of their logarithms."""

    variable: int
    sources: Indices
    coefficients: Floats
    constant: float
    in_logs: bool
    decimals: int  # to which the result is rounded
    slack: float  # how far a real row may be from it, in the variable's units

    def __call__(self, points: Floats) -> Floats:
        """[points]: the value that the other variables of each point call for."""
        terms = points[:, self.sources]
        with np.errstate(all="ignore"):
            total = (np.log(terms) if self.in_logs else terms) @ self.coefficients + self.constant
            return np.asarray(np.exp(total) if self.in_logs else total).round(self.decimals) + 0.0


def find_identities(variables: Sequence[Variable], among: Sequence[int]) -> list[Identity]:
    """Return the relations `among` these variables, in an order to work them out in."""
    numbers = [
        j for j in among if variables[j].item.kind == "number" and variables[j].observed.std()
    ]
    # What the user has set is worked out least willingly, and then what is rounded most.
    numbers.sort(
        key=lambda j: (variables[j].is_free, not variables[j].given, variables[j].resolution)
    )
    sums = _relations(variables, numbers, in_logs=False)
    taken = {identity.variable for identity in sums}
    positive = [j for j in numbers if j not in taken and variables[j].observed.min() > 0]
    return [*_relations(variables, positive, in_logs=True), *sums]


def _relations(
    variables: Sequence[Variable], order: Sequence[int], *, in_logs: bool
) -> list[Identity]:
    """Gram-Schmidt: a column that those before it leave nothing of is made from them."""
    found: list[Identity] = []
    independent: list[int] = []
    basis = np.empty((len(variables[0].observed), len(order)))
    for j in order:
        column = np.log(variables[j].observed) if in_logs else variables[j].observed
        column = column - column.mean()
        known = basis[:, : len(independent)]
        rest = column - known @ (column @ known)
        if len(rest) < len(independent) + _SPARE_ROWS:
            break
        is_suspect = rest.std() < _SUSPECT * column.std()
        if is_suspect and (identity := _identity(variables, j, np.array(independent), in_logs)):
            found.append(identity)
        elif rest.any():
            basis[:, len(independent)] = rest / np.linalg.norm(rest)
            independent.append(j)
    return found


def _identity(
    variables: Sequence[Variable], j: int, sources: Indices, in_logs: bool
) -> Identity | None:
    """Return the relation of variable `j` to some of `sources`, if rounding explains its misses."""
    involved = [variables[k] for k in (*sources, j)]
    cells = np.column_stack([variable.observed for variable in involved])
    # The standard deviation of the error of rounding each column.
    rounding = 10.0 ** -np.array([variable.resolution for variable in involved]) / np.sqrt(12)
    if in_logs:
        rounding, cells = rounding * np.sqrt((cells**-2.0).mean(0)), np.log(cells)
    x, y = cells[:, :-1], cells[:, -1]

    misses = np.abs(_residuals(x, y, _slopes(x, y)))
    rows = misses <= np.quantile(misses, _KEPT_ROWS, method="higher")
    x, y = x[rows], y[rows]
    sizes = np.abs(_slopes(x, y)) * x.std(0)
    if not y.std() or not sizes.any():
        return None
    for used in (sizes >= _SLIGHT * sizes.max(), sizes >= _EXACT * sizes.max()):
        slopes = _slopes(x[:, used], y)
        for coefficients in (slopes.round(), slopes):  # round ones make shares add up exactly
            noise = np.hypot(np.linalg.norm(coefficients * rounding[:-1][used]), rounding[-1])
            allowed = np.clip(_ROUNDING * noise, _EXACT * y.std(), _LOOSEST * y.std())
            if _residuals(x[:, used], y, coefficients).std() <= allowed:
                constant = float(np.median(y - x[:, used] @ coefficients))
                own = variables[j]
                places = own.resolution and max(
                    own.resolution, *(variables[k].decimals for k in sources[used])
                )
                slack = 2 * float(allowed) * (own.observed.max() if in_logs else 1)
                return Identity(j, sources[used], coefficients, constant, in_logs, places, slack)
    return None


def _slopes(x: Floats, y: Floats) -> Floats:
    spread = np.where(x.std(0) > 0, x.std(0), 1)
    return np.asarray(np.linalg.lstsq((x - x.mean(0)) / spread, y - y.mean())[0] / spread)


def _residuals(x: Floats, y: Floats, coefficients: Floats) -> Floats:
    residuals = y - x @ coefficients
    return np.asarray(residuals - np.median(residuals))
