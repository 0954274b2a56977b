"""A table of typed columns, with its Excel row numbers and a record of each decision."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from xlnn.common.names import Headers
from xlnn.common.wording import first_few
from xlnn.table.plausible import Plausible
from xlnn.table.validation import Validation

Task = Literal["regression", "binary", "multiclass"]
Label = str | bool | float
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indexes = NDArray[np.intp]

EXCEL_CENTURY = 1930  # Excel reads a year of two digits as one of the hundred from this


def all_whole(numbers: NDArray[np.float64]) -> bool:
    """Whether every number is whole. A blank is not."""
    return bool((numbers == np.rint(numbers)).all())


@dataclass(frozen=True)
class ColumnType:
    """How a column's cells are read. It is stored with the model, so its fields are plain."""

    kind: Literal["number", "date", "category", "text"]
    decimal: Literal[".", ","] | None = None  # in numbers typed as text
    day_order: Literal["dmy", "mdy", "ymd"] | None = None  # in dates typed as text
    tick: bool = False  # a category in which a blank means no; its labels are True and False
    unit: str = ""  # typed beside the numbers, such as "kg"; with "%", 12% is 12 and not 0.12
    answers: tuple[str | bool, ...] = ()  # a yes/no category's labels for no and for yes
    mark: str = ""  # the `label_key` of a tick category's mark. Without one, any text is a tick.
    cased: bool = False  # a category in which AA and Aa are different labels
    century_from: int = EXCEL_CENTURY  # the first of the years that two digits stand for
    yearless_from: str = ""  # the first of the twelve months for dates with no year, as "2024-11"

    def __post_init__(self) -> None:
        if not 1800 <= self.century_from <= 2100:
            raise ValueError("impossible century")
        if not re.fullmatch(r"([12][0-9]{3}-(0[1-9]|1[0-2]))?", self.yearless_from):
            raise ValueError("impossible month")

    @property
    def formula_kind(self) -> str:
        """As `xlnn.expr.to_formula` takes it."""
        return "tick" if self.tick else self.kind


@dataclass(frozen=True)
class Column:
    """One column's values, with its cells as typed and how they were read."""

    name: str
    position: int | None  # its column on the sheet; None for a computed column
    type: ColumnType
    # Numbers are float64 (NaN is blank), dates datetime64[us] (NaT), and the rest objects (None):
    # str, bool or float labels, each in its commonest spelling.
    values: NDArray[Any]
    cells: NDArray[Any]  # what to copy to a result sheet, in a form that `Field` takes
    unreadable: NDArray[np.bool_]  # blank in `values` because of an error value or a typo
    reason: str  # why it has this type, for the data check
    number_format: str | None = None
    dtype: str | None = None  # the pandas dtype that was asked for
    sources: frozenset[str] = frozenset()  # every column that a computed column is made from
    needs: frozenset[str] = frozenset()  # those in which a blank makes its value a guess
    expression: str | None = None  # a computed column's, with whole-column figures typed out
    looks_like: str = ""  # "measurements" or "dates", if its labels seem to be such but unreadable
    hidden: bool = False  # on its sheet, and so wherever its rows' values would show

    @classmethod
    def of(cls, name: str, kind: ColumnType, values: NDArray[Any]) -> Column:
        """Make a column that is on no sheet, of values that are already of this type."""
        return cls(name, None, kind, values, values, np.zeros(len(values), bool), reason="")

    @property
    def filled(self) -> Mask:
        """Which rows hold a value that could be read. An unticked cell holds none."""
        if self.type.tick:
            return np.asarray(np.equal(self.values, np.array(True, object)))
        if self.values.dtype == object:
            return np.asarray(np.not_equal(self.values, np.array(None)))
        return np.asarray(~np.isnan(self.values))

    def levels(self, rows: Mask) -> NDArray[Any]:
        """Return the different values that these rows hold. Numbers and dates come sorted."""
        values = self.values[rows]
        if values.dtype == object:
            return np.fromiter(set(values.tolist()), object)
        return np.unique(values)

    def as_category(self) -> Column:
        """Return a column of numbers as one of labels, and any other as it is."""
        if self.type.kind != "number":
            return self
        labels = np.where(self.filled, self.values.astype(object), np.array(None))
        return replace(self, type=ColumnType("category"), values=labels)

    def take(self, rows: Indexes) -> Column:
        """Return these rows alone."""
        values = self.values[rows]
        cells = values if self.cells is self.values else self.cells[rows]
        return replace(self, values=values, cells=cells, unreadable=self.unreadable[rows])


@dataclass(frozen=True)
class Finding:
    """Something that was left out, changed or assumed."""

    message: str  # whole sentences, with a count and the first few addresses
    where: str = ""  # the addresses alone, more of them than the message gives
    warning: bool = True  # whether it changes the result, and so must reach the terminal
    undermines: bool = False  # whether it makes the reported error doubtful


def warnings_in(findings: Iterable[Finding]) -> list[str]:
    """Return the messages of the findings that change the result."""
    return [finding.message for finding in findings if finding.warning]


def notes_in(findings: Iterable[Finding]) -> list[str]:
    """Return the messages of the other findings."""
    return [finding.message for finding in findings if not finding.warning]


@dataclass(frozen=True)
class Table:
    """Typed columns of equal length, and what was found in reading them."""

    sheet: str
    extent: str  # the range read, header included, such as "C5:H120"
    rows: NDArray[np.int64]  # each row's number on the sheet
    columns: tuple[Column, ...]  # in output order, the index column among them
    index: str | None = None
    findings: tuple[Finding, ...] = ()
    # Each row's place among the data rows, from 0, before `rows` and `query`. None if all are here.
    places: Indexes | None = None
    formulas: Mapping[tuple[int, int], str] = field(default_factory=dict, repr=False)
    query: str = ""  # that its rows have passed, with whole-column figures typed out

    @property
    def names(self) -> list[str]:
        """The columns' headers, in order."""
        return [column.name for column in self.columns]

    def find(self, name: str) -> Column | None:
        """Return the column of this header, or else of one that differs only in its spelling."""
        found = name if name in self.names else Headers(self.names).find(name)
        return None if found is None else self[found]

    def take(self, rows: Indexes) -> Table:
        """Return these rows alone, each remembering its place."""
        return replace(
            self,
            rows=self.rows[rows],
            columns=tuple(column.take(rows) for column in self.columns),
            places=rows if self.places is None else self.places[rows],
        )

    def blanked(self, cells: Mapping[str, Mask]) -> Table:
        """Return the table with these values, by column, read as blank. The cells stay as typed."""

        def blank(column: Column) -> Column:
            values = column.values.copy()
            values[cells[column.name]] = None
            return replace(column, values=values)

        return replace(
            self, columns=tuple(blank(c) if c.name in cells else c for c in self.columns)
        )

    def about_hidden(self, used: Collection[str]) -> list[Finding]:
        """Say which hidden columns these are, or are made from."""
        sources = {*used}.union(*(c.sources for c in self.columns if c.name in used))
        if not (names := [repr(c.name) for c in self.columns if c.hidden and c.name in sources]):
            return []
        which = (
            f"columns {first_few(names)}, which stay"
            if names[1:]
            else f"column {names[0]}, which stays"
        )
        return [Finding(f"Used the hidden {which} hidden in the results.")]

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in reversed(self.columns)}  # the first one wins


@dataclass(frozen=True)
class TargetRole:
    """One column to predict. Each has its own blanks."""

    name: str
    task: Task
    labelled: Mask  # rows with a usable value
    new: Mask  # rows whose value is truly blank; an unreadable one is neither
    formula_sources: tuple[str, ...] = ()  # the columns from which its own formulas work it out


@dataclass(frozen=True)
class Roles:
    """What each column of a table is for."""

    targets: tuple[TargetRole, ...]
    features: tuple[str, ...]
    reasons: dict[str, tuple[str, str]]  # by column: its role in a word or two, and why
    validation: Validation  # for every row of the table
    group: str | None = None  # given, or plainly called for by the sheet
    time: str | None = None
    findings: tuple[Finding, ...] = ()
    plausible: Mapping[str, Plausible] = field(default_factory=dict)  # for inputs that are numbers
    unknown_lags: Mapping[str, Mask] = field(default_factory=dict)  # cells that read a blank target
    texts: tuple[str, ...] = ()  # the features that are read by their words
    codes: tuple[str, ...] = ()  # those that name known groups: categories, even if numbers

    @property
    def target(self) -> str:
        """The name of the first target."""
        return self.targets[0].name

    @property
    def task(self) -> Task:
        """The task of the first target."""
        return self.targets[0].task

    @property
    def identifier(self) -> str | None:
        """The column that best says which row is which."""
        by_role = {role: name for name, (role, _) in reversed(self.reasons.items())}
        return next((by_role[r] for r in ("index", "identifier", "group") if r in by_role), None)

    @property
    def labelled(self) -> Mask:
        """The rows that some target can learn from."""
        return np.asarray(np.any([target.labelled for target in self.targets], axis=0))

    @property
    def new(self) -> Mask:
        """The rows in which some target is to be predicted."""
        return np.asarray(np.any([target.new for target in self.targets], axis=0))
