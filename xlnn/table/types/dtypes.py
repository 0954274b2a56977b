"""The types that the `dtype` option can ask for."""

import re
from dataclasses import dataclass, replace

from xlnn.errors import OptionError
from xlnn.table.base import ColumnType
from xlnn.table.types.decimal_and_day_order import DecimalMark, Order

_MARKS: dict[str, DecimalMark] = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}
_ORDERS: dict[str, Order] = {"dmy": "dmy", "mdy": "mdy", "ymd": "ymd"}
_ALIASES = {
    **dict.fromkeys(("float", "double", "number", "numeric", "decimal", "f8"), "float64"),
    **dict.fromkeys(("int", "integer", "long", "i8"), "int64"),
    **dict.fromkeys(("text", "str_", "unicode"), "str"),
    **dict.fromkeys(("categorical", "categoricaldtype"), "category"),
    **dict.fromkeys(("date", "datetime", "datetime64", "timestamp"), "datetime64[us]"),
    "single": "float32",
    "f4": "float32",
    "i4": "int32",
    "o": "object",
    "bool_": "bool",
}
_KINDS = (
    (r"float(16|32|64)|Float(32|64)|(u?int|U?Int)(8|16|32|64)", ColumnType("number")),
    (r"datetime64\[[mun]?s\]", ColumnType("date")),
    (r"category|bool|boolean", ColumnType("category")),
    (r"str|string(\[python\])?|object", ColumnType("text")),
)


@dataclass(frozen=True)
class DtypeRequest:
    """A type that the `dtype` option asks for."""

    spelling: str  # as it was given
    type: ColumnType
    dtype: str  # as pandas spells it

    @property
    def whole(self) -> bool:
        """Whether it takes whole numbers only."""
        return "int" in self.dtype.lower()


def parse_dtype(column: str, spelling: str) -> DtypeRequest:
    """Return the type that a spelling such as "float:," asks for, or refuse it."""
    name, _, detail = (part.strip() for part in spelling.partition(":"))
    name = re.sub(r"^(np|numpy|pd|pandas)\.|Dtype(\(\))?$", "", name)
    detail = detail.lower()
    if not re.fullmatch(r"(Float|U?Int)\d+", name):  # with capitals, pandas' types that take blanks
        name = _ALIASES.get(name.lower(), name.lower())
    for pattern, type in _KINDS:
        if not re.fullmatch(pattern, name):
            continue
        if not detail:
            return DtypeRequest(spelling, type, name)
        if type.kind == "number" and detail in _MARKS:
            return DtypeRequest(spelling, replace(type, decimal=_MARKS[detail]), name)
        if type.kind == "date" and detail in _ORDERS:
            return DtypeRequest(spelling, replace(type, day_order=_ORDERS[detail]), name)
    raise OptionError(
        f"Option dtype cannot read column '{column}' as '{spelling}'. Choose from float, int, "
        "bool, text, category and date. A number may add its decimal mark (float:. or float:,) "
        "and a date its order (date:dmy, date:mdy or date:ymd)."
    )
