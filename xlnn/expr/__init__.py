"""The small language of `query` and `apply`, in its pandas and its Excel spellings.

Text is parsed to a closed tree, which can be worked out on whole columns or printed as an Excel
formula. Nothing in it ever runs as code.
"""

from xlnn.expr.evaluation import evaluate, with_totals_fixed
from xlnn.expr.printing import to_formula
from xlnn.expr.syntax.parser import parse
from xlnn.expr.tree import Expression

__all__ = ["Expression", "evaluate", "parse", "to_formula", "with_totals_fixed"]
