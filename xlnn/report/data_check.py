"""How a sheet was understood: what `xlnn check` prints and the data check sheet shows."""

import textwrap
from dataclasses import asdict, astuple, dataclass, replace

import numpy as np

from xlnn.common.wording import counted, first_few
from xlnn.report.page import CELL, TEXT, wrapped_height
from xlnn.report.values import range_or_examples
from xlnn.sheet import HEADER, HEADING, TITLE, Area, Block, Sheet, Value, column_letters
from xlnn.table.base import Column, Finding, Roles, Table, TargetRole, notes_in, warnings_in

_HEADERS = ("Column", "Letter", "Type", "Role", "Blanks", "Values", "Why")
_WIDTHS = (24, 7, 10, 12, 8, 34, 50)
_TASKS = {"regression": "a number", "binary": "two classes", "multiclass": "several classes"}


@dataclass(frozen=True)
class ColumnCheck:
    """How one column was read, and what it is used for."""

    name: str
    letter: str  # empty for a computed column
    type: str
    role: str
    blanks: int
    values: str  # their range, or the commonest
    reason: str


@dataclass(frozen=True)
class TargetCheck:
    """What would be learnt of one target."""

    task: str
    rows: dict[str, int]  # trained and predicted


@dataclass(frozen=True)
class Check:
    """What `xlnn.check` returns."""

    sheet: str
    range: str
    task: str  # that of the first target
    target: str
    targets: dict[str, TargetCheck]
    features: list[str]
    rows: dict[str, int]  # read, trained (rows with a target) and predicted (rows without)
    columns: list[ColumnCheck]
    findings: list[Finding]

    @property
    def warnings(self) -> list[str]:
        """The findings that change the result."""
        return warnings_in(self.findings)

    @property
    def notes(self) -> list[str]:
        """The other findings: what was assumed."""
        return notes_in(self.findings)

    def overview(self) -> list[str]:
        """Return a sentence on the rows, and one on the targets and inputs."""
        read, trained, new = (self.rows[key] for key in ("read", "trained", "predicted"))
        subject = f"The target is {self.target} ({_TASKS[self.task]})"
        if len(self.targets) > 1:
            each = [
                f"{name} ({_TASKS[target.task]}, known in {counted(target.rows['trained'], 'row')})"
                for name, target in self.targets.items()
            ]
            subject = f"The targets are {first_few(each, len(each))}"
        return [
            f"Sheet '{self.sheet}', range {self.range}: {counted(read, 'row')}, {trained:,} to "
            f"learn from and {new:,} to predict.",
            f"{subject}, to be predicted from {first_few(self.features, 8)}.",
        ]

    def lines(self) -> list[str]:
        """Return what the terminal shows."""
        return [
            *(f"Warning: {warning}" for warning in self.warnings),
            *self.overview(),
            "",
            *_aligned(self.columns),
            *(["", *self.notes] if self.notes else []),
        ]

    def as_dict(self) -> dict[str, object]:
        """Return what `--json` prints."""
        return asdict(self) | {"warnings": self.warnings, "notes": self.notes}


def check_table(table: Table, roles: Roles, notices: list[Finding]) -> Check:
    """Gather what was decided about a table. `notices` come before its own findings."""

    def counts(role: Roles | TargetRole) -> dict[str, int]:
        return {"trained": int(role.labelled.sum()), "predicted": int(role.new.sum())}

    used = [*roles.features, *(role.name for role in roles.targets)]
    return Check(
        table.sheet,
        table.extent,
        roles.task,
        roles.target,
        {role.name: TargetCheck(role.task, counts(role)) for role in roles.targets},
        list(roles.features),
        {"read": len(table.rows), **counts(roles)},
        [_column_check(column, *roles.reasons[column.name]) for column in table.columns],
        [*notices, *table.findings, *roles.findings, *table.about_hidden(used)],
    )


def table_lines(table: Table) -> list[str]:
    """What was read, for a table whose columns could not be given roles."""
    return [
        f"Sheet '{table.sheet}', range {table.extent}: {counted(len(table.rows), 'row')}.",
        *_aligned([_column_check(column, "", "") for column in table.columns]),
        *(finding.message for finding in table.findings),
    ]


def _aligned(columns: list[ColumnCheck]) -> list[str]:
    rows = [_HEADERS, *([str(value) for value in astuple(column)] for column in columns)]
    sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, sizes)).rstrip() for row in rows]


def _column_check(column: Column, role: str, why: str) -> ColumnCheck:
    values = column.values
    blanks = values.tolist().count(None) if values.dtype == object else np.isnan(values).sum()
    is_repeated = column.type.kind == "text" and role == "identifier"  # both say that all differ
    sentences = (text.strip() for text in ("" if is_repeated else column.reason, why))
    reason = " ".join(text[:1].upper() + text[1:].rstrip(".") + "." for text in sentences if text)
    letter = column_letters(column.position or 0)
    shown = "(hidden)" if column.hidden else range_or_examples(column)
    return ColumnCheck(column.name, letter, column.type.kind, role, int(blanks), shown, reason)


def data_check_sheet(name: str, check: Check) -> Sheet:
    """A line for each column, then all that was left out, changed or assumed."""
    blocks = [Block(1, 1, [[f"How sheet '{check.sheet}' was read"]], TITLE)]
    heights: dict[int, float] = {1: 24}

    def paragraph(row: int, text: str) -> None:
        text = textwrap.shorten(text, 3000, placeholder=" …")
        blocks.append(Block(row, 1, [[text]], TEXT, len(_WIDTHS)))
        heights[row] = wrapped_height([text], [sum(_WIDTHS)])

    for row, line in enumerate(check.overview(), 2):
        paragraph(row, line)
    rows: list[list[Value]] = [list(astuple(column)) for column in check.columns]
    blocks += [
        Block(5, 1, [_HEADERS], HEADER),
        Block(6, 1, rows, replace(CELL, wrap=True, align="left")),
        Block(len(rows) + 7, 1, [["Left out, changed or assumed"]], HEADING),
    ]
    heights |= {row: wrapped_height(values, _WIDTHS) for row, values in enumerate(rows, 6)}
    texts = [
        finding.message
        + (f" Where: {finding.where}" if finding.where not in finding.message else "")
        for finding in check.findings
    ]
    for row, text in enumerate(texts or ["Nothing."], len(rows) + 8):
        paragraph(row, text)
    return Sheet(
        name,
        blocks=tuple(blocks),
        widths=dict(enumerate(_WIDTHS, 1)),
        heights=heights,
        gridlines=False,
        print_area=Area(1, 1, row, len(_WIDTHS)),
    )
