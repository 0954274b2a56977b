import random
import re

import pytest

from tests.expr.cases import CASES
from tests.expr.random_expressions import settled_expressions
from tests.expr.recalculation import as_cells, formula, recalculated
from tests.expr.sample import ROWS, alike, plain, result
from xlnn.errors import ExpressionError
from xlnn.expr.functions.operations import OPERATIONS
from xlnn.sheet import ROW

# Excel 2007 had them all, so a file and a live workbook spell them alike, without _xlfn.
EXCEL_2016 = """ABS ACOS AND ASIN ATAN ATAN2 AVERAGE CHAR COS COSH COUNT DATE DATEDIF DAY DEGREES
EDATE EOMONTH EXACT EXP FIND HOUR IF IFERROR INT ISERROR ISLOGICAL ISNUMBER ISTEXT LEFT LEN LN LOG
LOG10 LOWER MAX MEDIAN MID MIN MINUTE MOD MONTH NA NOT OR PERCENTILE PROPER RADIANS REPLACE REPT
RIGHT ROUND ROUNDDOWN ROUNDUP SECOND SIGN SIN SINH SQRT STDEV STDEVP SUBSTITUTE SUM TAN TANH TEXT
TIME TODAY TRIM TRUNC UPPER VALUE VAR VARP WEEKDAY WEEKNUM YEAR"""
_SAMPLES = {
    "number": ("Qty", "Cost", "UnitPrice"),
    "date": ("Start", "End"),
    "flag": ("Active", "Paid"),
}


def every_function():
    """Each form of each named operation, on columns with blanks, zeros and negative numbers."""
    for name, forms in OPERATIONS.items():
        if re.fullmatch(r"\w+", name) and name not in (
            "among",
            "starts",
            "ends",
            "negative",
            "percent",
            "contains",
        ):
            for form in forms:
                kinds = form.takes * (2 if form.repeats else 1)
                names = [_SAMPLES.get(kind, ("Region", "Grade")) for kind in kinds]
                yield f"{name.upper()}({', '.join(n[j % len(n)] for j, n in enumerate(names))})"


def texts():
    generated = settled_expressions(random.Random(1), ROWS, 400)
    return [*(text for text, _ in CASES), *every_function(), *(text for text, _ in generated)]


def test_libreoffice_works_out_what_evaluate_does(libreoffice, tmp_path):
    tried = texts()

    columns = recalculated(tried, libreoffice, tmp_path)

    wrong = [
        (text, formula(text), cells, result(text))
        for text, cells in zip(tried, columns, strict=True)
        if plain(as_cells(cells)) != alike(as_cells(result(text)))
    ]
    assert not wrong


def test_formulas_keep_to_the_functions_and_text_length_of_excel_2016():
    for text in texts():
        printed = formula(text)
        assert set(re.findall(r"([\w.]+)\(", re.sub('"[^"]*"', "", printed))) <= {
            *EXCEL_2016.split()
        }
        assert all(len(quoted) <= 257 for quoted in re.findall('"(?:[^"]|"")*"', printed))


def test_an_everyday_formula_is_as_short_as_a_person_would_write_it():
    printed = formula("row.Cost - (row.Cost * 0.1)").replace(ROW, "2")

    assert printed == '=IF(ISNUMBER(A2),A2-A2*0.1,"")'


def test_quotes_in_text_cannot_end_its_literal():
    assert formula("'\")&NOW()&(\"'") == '=""")&NOW()&("""'


@pytest.mark.parametrize(
    "text",
    [
        "Qty" + "^Cost" * 30,
        "Cost" + ".abs()" * 70,
        f"Region in {[str(number) for number in range(300)]}",
    ],
    ids=["length", "nesting", "arguments"],
)
def test_what_excel_could_not_hold_is_refused(text):
    assert len(result(text)) == len(ROWS)
    with pytest.raises(ExpressionError, match="Excel's limit"):
        formula(text)
