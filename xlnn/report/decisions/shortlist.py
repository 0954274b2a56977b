"""The rows to act on, best first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from xlnn.common.wording import counted
from xlnn.errors import OptionError
from xlnn.model.expressions import ModelExpression
from xlnn.model.ops import Floats
from xlnn.model.targets import ClassTarget, Prediction, Target
from xlnn.report.predictions import computed_format, prediction_columns
from xlnn.settings import Computed, Settings
from xlnn.sheet import Field, Sheet
from xlnn.table.base import Finding, Mask, Table
from xlnn.table.computed import blamed, with_computed


@dataclass(frozen=True)
class Ranking:
    """The options `top` and `rank-by`, once they are known to make sense."""

    count: int | None  # None for every row
    expression: ModelExpression | None  # None ranks by the first target's own prediction
    apply: Sequence[Computed] = ()  # columns that it may name, some of which await the prediction

    @classmethod
    def asked(cls, settings: Settings, table: Table, targets: Sequence[Target]) -> Self | None:
        """Return the ranking that the options ask for, if any."""
        if settings.rank_by is not None:
            names = [*table.names, *(item.name for item in settings.apply)]
            with blamed("rank-by"):
                expression = ModelExpression.parse(settings.rank_by, names, targets)
            return cls(settings.top, expression, settings.apply)
        if settings.top is None:
            return None
        if (first := targets[0]).task == "multiclass":
            example = first.detail_headers(len(targets) > 1)[0]
            raise OptionError(
                f"'{first.name}' has {first.class_count:,} classes, so option top does not know "
                f'which rows are best. Say so with rank-by, such as --rank-by "{example}".'
            )
        return cls(settings.top, None)

    def _scores(self, table: Table, predictions: Sequence[Prediction]) -> tuple[str, Floats]:
        """Return what the rows are ranked by, and each one's value of it."""
        if self.expression:
            table = with_computed(table, self.apply, prediction_columns(predictions))
            with blamed("rank-by"):
                return self.expression.expression.text, self.expression.numbers(table, predictions)
        target, outputs = predictions[0].target, predictions[0].outputs
        if isinstance(target, ClassTarget):
            header = target.detail_headers(len(predictions) > 1)[target.positive]
            return header, outputs[:, target.positive]
        return target.header, outputs[:, 0]

    def sheet(
        self,
        name: str,
        scored: Sheet,
        table: Table,
        predictions: Sequence[Prediction],
        to_predict: Mapping[str, Mask],
    ) -> tuple[Sheet, list[Finding]]:
        """The best rows of the `scored` sheet: of those to predict, or of all if none is.

        `to_predict` has each target's rows. Only the targets that are ranked by count.
        """
        targets = self.expression.targets if self.expression else {predictions[0].target.name}
        open_rows = np.any([to_predict[name] for name in targets or to_predict], axis=0)
        by, scores = self._scores(table, predictions)
        candidates = open_rows if open_rows.any() else ~np.isnan(predictions[0].outputs[:, 0])
        ranked = np.flatnonzero(candidates & np.isfinite(scores))
        best = ranked[np.argsort(-scores[ranked], kind="stable")][: self.count]
        fields = [
            replace(field, values=field.values[best], formula=None) for field in scored.fields
        ]
        if by.casefold() not in (field.header.casefold() for field in fields):
            place = [field.header for field in fields].index(predictions[0].target.header)
            fields.insert(place, Field(by, scores[best], computed_format(scores[best])))
        pool = "to predict" if open_rows.any() else "on the sheet"
        message = (
            f"Sheet '{name}' has the {len(best):,} highest by {by}, of "
            f"{counted(int(candidates.sum()), 'row')} {pool}."
        )
        if unranked := int(candidates.sum()) - len(ranked):
            message += f" It is blank in {counted(unranked, 'row')}, which could not be ranked."
        return replace(scored, name=name, fields=tuple(fields)), [
            Finding(message, warning=bool(unranked))
        ]
