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
from xlnn.errors import DataError
from xlnn.learning import learn
from xlnn.model.ops import Floats
from xlnn.model.targets import Prediction
from xlnn.settings import OPTIONS, Group, Settings, parse_options
from xlnn.table import from_frame
from xlnn.table.base import Column, ColumnType, Roles, Table, TargetRole, Task
from xlnn.table.roles.text import describes_rows
from xlnn.table.roles.text_inputs import choose_texts
from xlnn.table.roles.validation import given_validation

_TARGET = ""  # no column of X can have this name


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
        settings = Settings(**parse_options(self.get_params(deep=False)))
        check_consistent_length(frame, y)
        if len(y) < 2:
            raise DataError("There is only 1 sample, and nothing can be learnt from one row.")
        table = from_frame(frame)
        roles = _roles(table, settings, task, y)
        target = Column(_TARGET, None, ColumnType("number"), y, y, roles.new, "")
        (fit,) = learn(replace(table, columns=(*table.columns, target)), roles, settings).targets
        left_out = (finding.message for finding in roles.findings if finding.warning)
        for message in (*_unreadable(table, roles.features), *left_out, *fit.trained.warnings):
            warnings.warn(message, stacklevel=3)
        self._model = fit.model
        self.features_ = list(roles.features)
        self.description_ = fit.trained.description
        self.loss_log_ = fit.trained.log

    def _prediction(self, X: Any, *, ranges: bool = False) -> Prediction:
        check_is_fitted(self, "description_")
        table = from_frame(self._frame(X, reset=False), dict(self._model.types))
        for message in _unreadable(table, self.features_):
            warnings.warn(message, stacklevel=3)
        return self._model.score(table, ranges=ranges).predictions[0]


def _unreadable(table: Table, features: Sequence[str]) -> list[str]:
    return [
        f"Column '{column.name}' has {counted(int(column.unreadable.sum()), 'value')} that could "
        f"not be read as a {column.type.kind}, first at position {column.unreadable.argmax()}. "
        "Such values count as blanks."
        for column in table.columns
        if column.name in features and column.unreadable.any()
    ]


def _roles(table: Table, settings: Settings, task: Task, y: Floats) -> Roles:
    validation, group = given_validation(settings, table)
    every = np.ones(len(table.rows), bool)
    # Identifiers teach nothing, and would be kept in the model word for word.
    features = tuple(
        column.name
        for column in table.columns
        if column.name != group
        and (column.type.kind != "text" or describes_rows(column, column.filled, y))
    )
    if not features:
        raise DataError("X holds only identifiers or the group. Add another column.")
    texts = choose_texts(table, features, every, settings.formulas)
    features = tuple(name for name in features if name not in texts.left_out)
    targets = (TargetRole(_TARGET, task, every, ~every),)
    return Roles(targets, features, {}, validation, findings=texts.findings, texts=texts.by_words)


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Predict a number from an array, or from a DataFrame that may hold text, dates and blanks.

    The parameters are the model, training and validation options of `xlnn fit`. `group` and `time`
    name a column of X. Text is read by its words, and identifiers are not used.

    After `fit`, `description_` says what was fitted, `features_` from which columns, and
    `loss_log_` how the loss fell.
    """

    def fit(self, X: Any, y: Any) -> Self:
        self._fit(self._frame(X, reset=True), self._answers(y, np.float64), "regression")
        return self

    def predict(self, X: Any) -> Floats:
        return self._prediction(X).outputs[:, 0]

    def predict_range(self, X: Any) -> Floats:
        """Return [rows, 2]: the low and high ends of each prediction's 90% range."""
        return np.asarray(self._prediction(X, ranges=True).ends)


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predict a class. It takes the same input and parameters as `Regressor`."""

    def fit(self, X: Any, y: Any) -> Self:
        frame, labels = self._frame(X, reset=True), self._answers(y, None)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise DataError(f"y holds only one class, '{classes[0]}'. Add rows of another.")
        self._fit(frame, numbers.astype(float), "binary" if len(classes) == 2 else "multiclass")
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return [rows, classes] of probabilities, in the order of `classes_`."""
        return self._prediction(X).outputs

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class, as scikit-learn expects, however rare the other is."""
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])
