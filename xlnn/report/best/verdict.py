"""What the best choice is, and how far to trust it, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from xlnn.books.number_formats import percent, shows_percent, value_writer
from xlnn.common.wording import counted, first_few
from xlnn.model.inputs import label_text
from xlnn.model.model import Head
from xlnn.optimization.appraisal import Appraisal
from xlnn.optimization.solve import CHOICES, MATTERS, Solution
from xlnn.optimization.variables import Variable
from xlnn.report.best.table import goal_format
from xlnn.report.values import spelt_values
from xlnn.table.base import Table

_WEAK_R2 = 0.25
_WEAK_LOG_LOSS = 0.9  # of that of knowing only how common each class is
_FAR_BEYOND = 0.5  # of the range of a target's real values
_NARROW_CHANCE = 0.8
_CAUSE = (
    "The model knows what went together in your rows. Unless they come from an experiment, that "
    "need not be a cause, so try a choice on a small scale before you rely on it."
)


class Verdict:
    """The sentences about one solution."""

    def __init__(self, solution: Solution, appraisal: Appraisal) -> None:
        self._solution, self._appraisal = solution, appraisal
        self._problem, self._space = solution.problem, solution.problem.space
        self._best = self._space.points(solution.choices)[0]

    @property
    def is_met(self) -> bool:
        """Whether the best choice is predicted to keep to every limit."""
        return not self._appraisal.misses[:, 0].any()

    def warnings(self) -> list[str]:
        """What should stop a reader from acting on the choices."""
        found = [_weakness(head, self._space.rows) for head in self._problem.heads]
        found += [self._unmet(), self._unlike(), *map(self._unheard_of, self._problem.heads)]
        return [sentence for sentence in found if sentence]

    def sentences(self) -> list[str]:
        """The first is the headline."""
        order = np.argsort(-self._space.weights, kind="stable")
        settings = first_few(
            (
                self._setting(j)
                for j in order
                if self._space.variables[j].is_free or self._space.variables[j].given
            ),
            8,
        )
        predicted = {
            goal.label: self._outcome(number)
            for number, goal in enumerate(self._problem.goals)
            if self._problem.is_predicted[number]
        }
        return [
            f"The {'best' if self.is_met else 'closest'} choice is {settings or 'the only one'}.",
            f"There the model predicts {first_few(predicted.values(), len(predicted))}.",
            *self._nearest(),
            *self._compromise(),
            *self._chance(),
            *self._indifference(),
            _CAUSE,
        ]

    def notes(self) -> list[str]:
        """What was assumed."""
        space, notes = self._space, []
        for identity in space.identities:
            sources = first_few((space.variables[j].name for j in sorted(identity.sources)), 8)
            notes.append(
                f"{space.variables[identity.variable].name} follows from {sources} in your rows, "
                "and so in each choice."
            )
        if not any(variable.given for variable in space.variables):
            notes.append(
                "Every input was taken as yours to choose. Hold any that is not with --fix."
            )
        if space.held:
            notes.append(
                f"Held still: {first_few(map(self._setting, space.held))}. Change that with --fix "
                "or --vary."
            )
        if (count := len(self._solution.choices)) < CHOICES:
            notes.append(f"Only {counted(count, 'different choice')} could be found.")
        return notes

    def _setting(self, j: int) -> str:
        variable = self._space.variables[j]
        if any(c.hidden and c.name == variable.name for c in self._space.rows.columns):
            return f"{variable.name} (hidden)"
        return f"{variable.name} = {_spelt(variable, self._best[j])}"

    def _amount(self, number: int, value: float) -> str:
        return value_writer(goal_format(self._problem, self._appraisal, number))(value)

    def _outcome(self, number: int) -> str:
        goal, appraisal = self._problem.goals[number], self._appraisal
        value = self._amount(number, appraisal.measures.values[number, 0])
        heads = [self._problem.model.targets[name] for name in self._space.targets_of(goal)]
        low, high = appraisal.ends[:, number, 0]
        if low < high and all(head.target.has_ranges for head in heads):
            value += f" (probably {self._amount(number, low)} to {self._amount(number, high)})"
        return f"{goal.label} of {value}"

    def _unmet(self) -> str | None:
        if self.is_met:
            return None
        problem, values = self._problem, self._appraisal.measures.values[:, 0]
        missed = [
            f"{problem.goals[number].text} (at {self._amount(number, values[number])})"
            for number, misses in zip(problem.limits, self._appraisal.misses, strict=True)
            if misses[0]
        ]
        return (
            f"The goals cannot all be met by any choice that was found. The closest misses "
            f"{first_few(missed)}. Loosen a limit, or reach further with --vary."
        )

    def _unlike(self) -> str | None:
        space = self._space
        beyond = [
            variable.name
            for variable, value in zip(space.variables, self._best, strict=True)
            if value < variable.observed.min() or value > variable.observed.max()
        ]
        if beyond:
            return (
                f"The best choice takes {first_few(beyond)} beyond your rows, where the model can "
                "only guess."
            )
        if space.breaches(self._best[None], self._solution.waived).any():
            return (
                "No real row combines its inputs as the best choice must, so the model can only "
                "guess. The Note column says which."
            )
        return None

    def _unheard_of(self, head: Head) -> str | None:
        """Many inputs at their extremes can add up to an outcome far beyond any real one."""
        target, columns = head.target, {column.name: column for column in self._space.rows.columns}
        if not target.has_ranges or target.name not in columns:
            return None
        real = target.encode(columns[target.name].values)
        real = real[~np.isnan(real)]
        predicted = next(
            p for p in self._appraisal.scored.predictions if p.target is target
        ).outputs[0, 0]
        if len(real) < 2:
            return None
        record = predicted.clip(real.min(), real.max())
        if abs(predicted - record) <= _FAR_BEYOND * np.ptp(real):
            return None
        return (
            f"No real row comes near the predicted {target.name}: the nearest has "
            f"{value_writer(target.detail_format)(record)}. Its range may be too narrow."
        )

    def _nearest(self) -> Iterator[str]:
        rows, nearest = self._space.rows, self._appraisal.nearest[:1]
        names = {head.target.name for head in self._problem.heads}
        names -= {column.name for column in rows.columns if column.hidden}
        had = [f"{c.name} {spelt_values(c, nearest)[0]}" for c in rows.columns if c.name in names]
        if had:
            yield f"The most similar real row, {rows.rows[nearest[0]]}, has {first_few(had, 8)}."

    def _compromise(self) -> Iterator[str]:
        if self._solution.alone is None:
            return
        problem, values = self._problem, self._appraisal.measures.values[:, 0]
        forgone = [
            f"{problem.goals[number].label} could reach {self._amount(number, alone)}"
            for number, alone in zip(problem.objectives, self._solution.alone, strict=True)
            if abs(alone - values[number]) > MATTERS * problem.spreads[number]
        ]
        if forgone:
            yield (
                f"The goals pull against each other, so this is a compromise: by itself, "
                f"{first_few(forgone)}. To weigh them yourself, turn all but one into limits."
            )

    def _chance(self) -> Iterator[str]:
        chances = self._appraisal.chance
        if chances is None or np.isnan(chances[0]):
            return
        sentence = f"The chance that a real outcome keeps to the limits is about {chances[0]:.0%}."
        if self.is_met and chances[0] < _NARROW_CHANCE and self._problem.objectives:
            sentence += " For a safer choice, tighten a limit, or set it on Low or High."
        yield sentence

    def _indifference(self) -> Iterator[str]:
        effects = self._solution.profiles.effects.max(0, initial=0)
        idle = [
            self._space.variables[j].name
            for j, effect in zip(self._space.searched, effects, strict=True)
            if effect < MATTERS
        ]
        if idle:
            yield f"Near this choice the goals hardly depend on {first_few(idle, 8)}."


def _spelt(variable: Variable, value: float) -> str:
    if np.isnan(value):
        return "blank"
    if variable.item.kind == "number" and shows_percent(variable.item.number_format):
        return f"{100 * value:.6g}%"
    if variable.item.kind == "number":
        return f"{value + 0.0:.12g}"
    return label_text(variable.item.shown(np.array([value]))[0]).removesuffix(" 00:00:00")[:60]


def _weakness(head: Head, rows: Table) -> str | None:
    """Say so if the held-out rows did not show that the model knows a target well enough."""
    target, metrics = head.target, head.metrics
    remedy = f"It needs more rows, or columns that say more about {target.name}."
    if all(value is None for value in metrics.values()):
        return (
            f"No rows were held out in training, so nothing shows whether the model knows "
            f"{target.name} well enough to steer by. Train it again without test-size 0."
        )
    if (r2 := metrics.get("r2")) is not None and r2 < _WEAK_R2:
        return (
            f"The model is too weak to steer by: on rows that it did not train on, it explains "
            f"{percent(max(r2, 0))} of the variation in {target.name}. {remedy}"
        )
    log_loss = metrics.get("log_loss")
    if log_loss is not None and log_loss > _WEAK_LOG_LOSS * _uninformed_loss(head, rows):
        return (
            f"The model is too weak to steer by: its probabilities for {target.name} are little "
            f"better than how common each class is. {remedy}"
        )
    return None


def _uninformed_loss(head: Head, rows: Table) -> float:
    """The log loss of always giving each class its share of the real rows."""
    target = head.target
    y = target.encode(rows[target.name].values) if target.name in rows.names else np.empty(0)
    y = y[~np.isnan(y)]
    if len(np.unique(y)) < 2:
        return float(np.log(target.class_count))
    return float(target.row_losses(y, np.tile(target.best_constant(y), (len(y), 1))).mean())
