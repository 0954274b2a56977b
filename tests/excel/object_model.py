"""Excel's object model for tests: pyOpenVBA's in-memory Excel, and the parts that it lacks.

pyOpenVBA's behaviour was measured in Excel. What is added here follows Excel's documentation, and
refuses what Excel refuses: a stand-in that answers more kindly hides faults.
"""

import copy
import re
from functools import partial

from pyopenvba._a1 import quote_sheet
from pyopenvba.apps.excel import Application, Workbook
from pyopenvba.exceptions import VBARuntimeError
from pyopenvba.interpreter import EMPTY, MISSING, VBAArray, VBAErrorValue, VBAInt, VBAObject
from pyopenvba.interpreter._inventory import member_exists
from pyopenvba.interpreter._objects import MemberSpec

EVERY_CELL = "$1:$1048576"
LONGEST_ADDRESS, LONGEST_TITLE, LONGEST_TEXT_IN_ARRAY, LAST_DAY = 255, 255, 8_192, 2_958_465
A1_STYLE, X_AXIS, CHART, FORM_CONTROL = 1, 1, 3, 8
SCATTERS = (-4169, 75)
# The member that gives each recorded object, and that object's type.
PARTS = {name: name for name in ("Chart", "TickLabels", "Legend", "Border", "Interior")}
PARTS |= {name: name for name in ("SeriesCollection", "PageSetup", "ChartObjects", "PivotTables")}
PARTS |= {"Axes": "Axis", "Charts": "Charts"}
# Members of objects that pyOpenVBA does have, which it does not implement.
LACKING = {"ChartObjects", "PageSetup", "PageBreak", "ResetAllPageBreaks", "CalculateFull"}
LACKING |= {"Hwnd", "ReferenceStyle", "CopyObjectsWithCells", "PivotTables", "Charts"}
# The type library hides these, so pyOpenVBA's list lacks them. The interop reference has them.
HIDDEN_MEMBERS = {("Series", "Border"), ("Series", "Interior")}
WIZARD = ("Source", "ChartType", "Format", "PlotBy", "CategoryLabels", "SeriesLabels", "HasLegend")
WIZARD += ("Title", "CategoryTitle", "ValueTitle")


def refusal(words, number=1004):
    return VBARuntimeError(number, words)


class Recorded(VBAObject):
    """A part of Excel that pyOpenVBA lacks. It keeps what it is told."""

    def __init__(self, kind, parent=None, **told):
        self.vba_type_name, self.parent, self.told, self.items = kind, parent, told, []

    def vba_set(self, name, value, *_, **__):
        if (self.vba_type_name, name) == ("Series", "Formula") and not re.fullmatch(
            r"=SERIES\((('([^']|'')+'!\$[A-Z]+\$\d+(:\$[A-Z]+\$\d+)?),){3}\d+\)", value
        ):
            raise refusal("The formula you typed contains an error")
        if name in ("MinimumScale", "MaximumScale") and self._is_axis_of_names():
            raise refusal(f"Unable to set the {name} property of the Axis class")
        self.told[name] = value

    def vba_get(self, name, args=(), named=None):
        match self.vba_type_name, name, args:
            case _, "Count", _:
                return VBAInt(len(self.items))
            case _, "Item", [place]:
                if not 1 <= place <= len(self.items):
                    raise refusal("Parameter not valid")
                return self.items[place - 1]
            case _, "SeriesCollection" | "ChartObjects", [_]:
                return self.vba_get(name).vba_get("Item", args)
            case "ChartObjects", "Add", _:
                box = dict(zip(("Left", "Top", "Width", "Height"), args, strict=True))
                self.items.append(Recorded("ChartObject", self, **box))
                return self.items[-1]
            case "ChartObjects", "Delete", _:
                if not self.items:
                    raise refusal("Delete method of ChartObjects class failed")
                self.items.clear()
            case "Shape", "Delete", _:
                self.told["on_delete"]()
            case "Chart", "ChartWizard", _:
                self._run_wizard(dict(zip(WIZARD, args, strict=False)))
            case "Chart", "Legend", _ if not self.told.get("HasLegend"):
                raise refusal("The chart has no legend")
            case _ if name in PARTS:
                key = (name, int(args[0])) if args else name
                return self.told.setdefault(key, Recorded(PARTS[name], self))
        return self.told.get(name, EMPTY)

    def vba_iterate(self):
        return iter(list(self.items))

    def _run_wizard(self, given):
        self.told |= {name: value for name, value in given.items() if value is not MISSING}
        if any(len(self.told.get(title, "")) > LONGEST_TITLE for title in WIZARD[-3:]):
            raise refusal("ChartWizard method of Chart class failed")
        columns = given["Source"].vba_get("Columns").vba_get("Count")
        labels = given["CategoryLabels"] + (given["ChartType"] in SCATTERS)
        series = [Recorded("Series") for _ in range(columns - labels)]
        self.vba_get("SeriesCollection").items = series

    def _is_axis_of_names(self):
        chart = self.parent.told
        is_x_axis = chart.get(("Axes", X_AXIS)) is self
        return is_x_axis and chart["ChartType"] not in SCATTERS


def lacking(inner):
    """The record of what an object was told that pyOpenVBA cannot act on."""
    if inner.vba_type_name == "Range":
        return lacking(inner.sheet).told.setdefault(inner.vba_get("Address"), Recorded("Range"))
    if "recorded" not in vars(inner):
        usual = {"ReferenceStyle": VBAInt(A1_STYLE), "CopyObjectsWithCells": True}
        kind = inner.vba_type_name
        inner.recorded = Recorded(kind, **usual if kind == "Application" else {})
    return inner.recorded


def _add_property(kind, name, usual):
    def get(inner):
        return lacking(inner).told.get(name, usual)

    kind.vba_add_member(MemberSpec(name, "property", get))


_add_property(Workbook, "Date1904", False)
_add_property(Application, "OperatingSystem", "Windows (64-bit) NT 10.00")
_add_property(Application, "Caller", VBAErrorValue(2023))  # as when a macro calls


def has_member(inner, name):
    """Whether Excel's type library gives this kind of object such a member."""
    kind = inner.vba_type_name
    is_listed = member_exists(kind, name, "excel") or (kind, name) in HIDDEN_MEMBERS
    return is_listed or bool(inner.vba_member(name))


def put(inner, name, value):
    """Set a property."""
    if (inner.vba_type_name, name) == ("Worksheet", "Name"):
        return _rename(inner, value)
    if isinstance(value, VBAArray) and any(
        isinstance(item, str) and len(item) > LONGEST_TEXT_IN_ARRAY for item in value.items
    ):
        raise refusal("Out of memory", 7)
    return (lacking(inner) if name in LACKING else inner).vba_set(name, value)


def get(inner, name, args=(), named=None):
    """Read a property, or call a method."""
    match inner.vba_type_name, name, args:
        case "Worksheet", "Range", [str(place)] if len(place) > LONGEST_ADDRESS:
            raise refusal("Method 'Range' of object '_Worksheet' failed")
        case "Worksheet", "Delete", _:
            return _delete_sheet(inner)
        case "Worksheet", "Copy", [_, after]:
            return _copy_sheet(inner, after)
        case "Worksheet", "Shapes", []:
            return _shapes(inner)
        case "ListObject", "Unlist", _:
            inner.sheet.tables.remove(inner.table)
            return True
        case "Range", "Copy", [to] if inner.vba_get("Address") == EVERY_CELL:
            return _copy_every_cell(inner.sheet, to.sheet)
        case "Range", "Merge", _:
            for area in inner.vba_get("Areas").vba_iterate():
                area.vba_get(name, args)
            return True
        case "Range", "Address", []:
            return re.match(r".{1,255}(?=,|$)", inner.vba_get(name))[0]
        case "Range", "Value", [] if _shows_an_impossible_date(inner):
            raise refusal("Overflow", 6)
        case "Validation", "Add", _ if _told(inner.sheet, "ReferenceStyle") != A1_STYLE:
            raise refusal("Application-defined or object-defined error")
        case "Application", "Run", [macro]:  # pyOpenVBA has one project, and takes no book's name
            args = [macro.rpartition("!")[2]]
    return (lacking(inner) if name in LACKING else inner).vba_get(name, args, named)


def _told(sheet, setting):
    return lacking(sheet.book.application).told[setting]


def _rename(sheet, name):
    """The sheet's own defined names follow it."""
    if not re.fullmatch(r"(?!')[^\\/?*\[\]:]{1,31}(?<!')", name):
        raise refusal("You typed an invalid name for a sheet or chart")
    old = f"{quote_sheet(sheet.name)}!"
    sheet.vba_set("Name", name)
    for entry in sheet.book.names_.entries:
        if entry.name.startswith(old):
            entry.name = f"{quote_sheet(name)}!{entry.name.removeprefix(old)}"
    sheet.shape_changed()


def _delete_sheet(sheet):
    book = sheet.book
    assert not (sheet.cells_ and book.application.vba_get("DisplayAlerts")), "Excel would ask"
    for name in list(sheet.vba_get("Names").vba_iterate()):
        name.vba_get("Delete")
    active = book.active_sheet
    sheet.vba_get("Delete")
    book.activate_sheet(book.sheets_[0] if active is sheet else active)
    return True


def charts_of(sheet):
    """The chart objects of a sheet."""
    return lacking(sheet).vba_get("ChartObjects").items


def _shapes(sheet):
    """Besides charts and notes, Excel lists the arrows of a filter and of drop-downs."""
    shapes = Recorded("Shapes")
    has_arrows = sheet.validations or sheet.auto_filter
    shapes.items = [Recorded("Shape", Type=VBAInt(FORM_CONTROL))] if has_arrows else []
    for chart in charts_of(sheet):
        remove = partial(charts_of(sheet).remove, chart)
        shapes.items.append(Recorded("Shape", Type=VBAInt(CHART), on_delete=remove))
    shapes.items += sheet.vba_get("Shapes").vba_iterate()
    return shapes


def _copy_sheet(sheet, after):
    """The copy goes before any hidden sheets that it was to follow."""
    book = sheet.book
    before = book.sheets_[: book.sheets_.index(after) + 1]
    last_shown = [other for other in before if other.visible][-1]
    # pyOpenVBA copies no sheet that has these.
    apart = {part: vars(sheet)[part] for part in ("validations", "notes", "shapes_", "part_name")}
    vars(sheet).update({part: type(value)() for part, value in apart.items()})
    sheet.vba_get("Copy", [MISSING, last_shown])
    vars(sheet).update(apart)
    made = book.sheets_[book.sheets_.index(last_shown) + 1]
    made.validations, made.notes = copy.deepcopy(sheet.validations), copy.copy(sheet.notes)
    charts_of(made).extend(charts_of(sheet))
    return True


def _copy_every_cell(source, target):
    """Cells.Copy: values, formulas, formats, sizes, merges, drop-downs, notes and links."""
    assert not any(sheet.vba_get("FilterMode") for sheet in (source, target)), "rows are skipped"
    assert not source.tables + target.tables, "a table may be filtered too"
    assert not _told(source, "CopyObjectsWithCells"), "charts would be copied too"
    target.cells_ = {place: copy.copy(cell) for place, cell in source.cells_.items()}
    target.shared_groups = dict(source.shared_groups)
    target.dims = source.dims.copied(target)
    target.merged_areas, target.merges_dirty = list(source.merged_areas), True
    target.validations, target.validations_changed = copy.deepcopy(source.validations), True
    target.notes, target.hyperlinks = copy.copy(source.notes), copy.copy(source.hyperlinks)
    target.shape_changed()
    return True


def _shows_an_impossible_date(cells):
    return any(
        type(cell.value) is float
        and cell.value > LAST_DAY
        and cells.first.contains(*place)
        and "yy" in cells.sheet.vba_get("Cells", list(map(VBAInt, place))).vba_get("NumberFormat")
        for place, cell in cells.sheet.cells_.items()
    )
