"""The kinds of column that a model predicts: numbers, dates and classes.

What differs between the kinds is a method of `Target`, so that other code need not ask which it is.
"""

from xlnn.model.targets.amounts import DateTarget, NumberTarget
from xlnn.model.targets.base import Guess, Metrics, Prediction, Target
from xlnn.model.targets.classes import ClassTarget

__all__ = ["ClassTarget", "DateTarget", "Guess", "Metrics", "NumberTarget", "Prediction", "Target"]
