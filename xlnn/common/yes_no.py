"""The words and marks that mean yes or no, in lower case.

They are tuples because their order shows in the formulas that list them.
"""

YES = ("true", "yes", "y", "1")
NO = ("false", "no", "n", "0")

TICKS = ("x", "✓", "✔", "☑", "✅", "√", "×", "✗", "✘", "☒", "•", "●")
UNTICKED = ("-", "–", "—", "☐", *NO)  # in a column of ticks, any other mark is a tick

TRUE_IN_EXPRESSIONS = (*YES, "x", "✓", "✔")  # the ticks that are never meant as a cross
POSITIVE_CLASS = (*YES, "positive")  # of two classes, the one that a prediction flags
