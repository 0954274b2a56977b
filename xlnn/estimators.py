"""scikit-learn estimators that run the training code of `xlnn fit`."""

import warnings
from collections.abc import Sequence
from dataclasses import field, make_dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from xlnn.common.wording import counted
from xlnn.errors import DataError, LimitError
from xlnn.learning import learn
from xlnn.model.ops import Floats
from xlnn.model.targets import Prediction
from xlnn.settings import OPTIONS, Group, Settings, parse_options
from xlnn.table import from_frame
from xlnn.table.base import (
    Column,
    ColumnType,
    Roles,
    Table,
    TargetRole,
    Task,
    warnings_in,
)
from xlnn.table.roles.target import MAX_TARGETS
from xlnn.table.roles.text import describes_rows
from xlnn.table.roles.text_inputs import choose_texts
from xlnn.table.roles.validation import given_validation

_TARGET = "y[:,  {}]"  # no column of X can have this name, since headers keep single spaces


def _parameters() -> type:
    """Make the class whose `__init__` takes and keeps the options, as scikit-learn wants.

    scikit-learn reads the parameters from that signature. Only `model` may be given by position.
    """
    declared = [
        (name, Any, field(default=option.default, kw_only=name != "model"))
        for name, option in OPTIONS.items()
        if option.group in (Group.MODEL, Group.TRAINING, Group.VALIDATION)
    ]
    return make_dataclass("_Parameters", declared, repr=False, eq=False)


class _Estimator(_parameters(), BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        checked = X
        if not isinstance(X, pd.DataFrame) or X.empty:
            # Left to itself, numpy would turn a list of numbers and words into words alone.
            dtype = object if isinstance(X, list | tuple) else None
            checked = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = pd.DataFrame(checked)
        # Columns go by position from here on: scikit-learn has checked any names and their order.
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(frame.shape[1])])
        return frame.set_axis(list(names), axis=1)

    def _answers(self, y: Any, dtype: type | None) -> NDArray[Any]:
        if y is None:
            raise DataError("fit requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        if blanks := int(pd.isna(y).sum()):
            raise DataError(f"Input y contains NaN in {counted(blanks, 'row')}. Leave those out.")
        return np.asarray(check_array(y, dtype=dtype, ensure_2d=False, input_name="y"))

    def _fit(self, frame: pd.DataFrame, y: Floats, task: Task) -> None:
        """`y` is [rows, targets], with NaN where a target is not known."""
        settings = Settings(**parse_options(self.get_params(deep=False)))
        check_consistent_length(frame, y)
        if len(y) < 2:
            raise DataError("There is only 1 sample, and nothing can be learnt from one row.")
        table = from_frame(frame)
        names = [_TARGET.format(number) for number in range(y.shape[1])]
        answers = dict(zip(names, y.T, strict=True))
        roles = _roles(table, settings, task, answers)
        targets = (Column.of(name, ColumnType("number"), y) for name, y in answers.items())
        learned = learn(replace(table, columns=(*table.columns, *targets)), roles, settings)
        results = [fit.trained for fit in learned.targets]
        left_out = warnings_in(roles.findings)
        troubles = dict.fromkeys(message for trained in results for message in trained.warnings)
        for message in (*_unreadable(table, roles.features), *left_out, *troubles):
            warnings.warn(message, stacklevel=3)
        self._model = learned.model
        self.features_ = list(roles.features)
        self.description_ = "\n".join(trained.description for trained in results)
        self.loss_log_ = [trained.log for trained in results] if results[1:] else results[0].log

    def _predictions(self, X: Any, *, ranges: bool = False) -> Sequence[Prediction]:
        check_is_fitted(self, "description_")
        table = from_frame(self._frame(X, reset=False), dict(self._model.types))
        for message in _unreadable(table, self.features_):
            warnings.warn(message, stacklevel=3)
        return self._model.score(table, ranges=ranges).predictions


def _columns(y: Any) -> Floats:
    """Check a `y` of [rows, targets]."""
    columns = np.asarray(
        check_array(y, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y")
    )
    if columns.shape[1] > MAX_TARGETS:
        raise LimitError(f"y has {columns.shape[1]:,} columns, and the limit is {MAX_TARGETS}.")
    if (is_empty := np.isnan(columns).all(0)).any():
        raise DataError(
            f"Input y contains NaN in every row of column {is_empty.argmax()}. Leave it out."
        )
    return columns


def _unreadable(table: Table, features: Sequence[str]) -> list[str]:
    return [
        f"Column '{column.name}' has {counted(int(column.unreadable.sum()), 'value')} that could "
        f"not be read as a {column.type.kind}, first at position {column.unreadable.argmax()}. "
        "Such values count as blanks."
        for column in table.columns
        if column.name in features and column.unreadable.any()
    ]


def _roles(table: Table, settings: Settings, task: Task, answers: dict[str, Floats]) -> Roles:
    validation, group = given_validation(settings, table)
    every = np.ones(len(table.rows), bool)
    features = tuple(
        column.name
        for column in table.columns
        if column.name != group and not _is_identifier(column, answers)
    )
    if not features:
        raise DataError("X holds only identifiers or the group. Add another column.")
    texts = choose_texts(table, features, every, settings.formulas)
    features = tuple(name for name in features if name not in texts.left_out)
    targets = tuple(
        TargetRole(name, task, ~np.isnan(y), np.isnan(y)) for name, y in answers.items()
    )
    return Roles(targets, features, {}, validation, findings=texts.findings, texts=texts.by_words)


def _is_identifier(column: Column, answers: dict[str, Floats]) -> bool:
    """Identifiers teach nothing, and would be kept in the model word for word."""
    return column.type.kind == "text" and not any(
        describes_rows(column, column.filled & ~np.isnan(y), y) for y in answers.values()
    )


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Predict a number from an array, or from a DataFrame that may hold text, dates and blanks.

    The parameters are the model, training and validation options of `xlnn fit`. `group` and `time`
    name a column of X. Text is read by its words, and identifiers are not used.

    After `fit`, `description_` says what was fitted, `features_` from which columns, and
    `loss_log_` how the loss fell.

    `y` may have several columns, each with its own blanks. Predictions then have as many,
    `description_` has a line for each, and `loss_log_` is a list.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `y`, of [rows] or [rows, targets], from the columns of `X`."""
        frame, is_table = self._frame(X, reset=True), np.asarray(y).ndim == 2
        self._fit(
            frame, _columns(y) if is_table else self._answers(y, np.float64)[:, None], "regression"
        )
        self._is_table = is_table
        return self

    def predict(self, X: Any) -> Floats:
        """Return [rows], or [rows, targets] if `y` had columns."""
        values = np.hstack([prediction.outputs for prediction in self._predictions(X)])
        return values if self._is_table else values[:, 0]

    def predict_range(self, X: Any) -> Floats:
        """Return [rows, 2] or [rows, targets, 2]: the ends of each prediction's 90% range."""
        ends = np.stack([np.asarray(p.ends) for p in self._predictions(X, ranges=True)], axis=1)
        return ends if self._is_table else ends[:, 0]


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predict a class. It takes the same input and parameters as `Regressor`."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the class labels `y` from the columns of `X`."""
        frame, labels = self._frame(X, reset=True), self._answers(y, None)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise DataError(f"y holds only one class, '{classes[0]}'. Add rows of another.")
        self._fit(
            frame, numbers.astype(float)[:, None], "binary" if len(classes) == 2 else "multiclass"
        )
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return [rows, classes] of probabilities, in the order of `classes_`."""
        return self._predictions(X)[0].outputs

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class, as scikit-learn expects, however rare the other is."""
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])
