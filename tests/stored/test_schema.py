"""What is stored cannot change unnoticed."""

from dataclasses import make_dataclass

import pytest

from tests.stored.schema import is_released, record, record_path, schema
from xlnn.model.store.migrations import FORMAT
from xlnn.model.store.tags import TAGS


def test_the_stored_classes_are_as_recorded_for_todays_format():
    remedy = "add a migration and then run" if is_released(FORMAT) else "run"
    assert schema() == record_path().read_text(encoding="utf-8"), (
        f"What is stored has changed: {remedy} python -m tests.stored.schema"
    )


def test_the_schema_follows_fields_and_defaults_but_not_the_names_of_classes():
    def with_class(name, *fields):
        return schema(TAGS | {"Extra": make_dataclass(name, fields)})

    usual = with_class("A", ("size", int, 1))

    assert with_class("B", ("size", int, 1)) == usual
    for field in (("width", int, 1), ("size", float, 1), ("size", int, 2)):
        assert with_class("A", field) != usual


def test_the_record_of_a_released_format_is_left_alone(tmp_path):
    record(tmp_path)
    assert record_path(tmp_path).read_text(encoding="utf-8") == schema()
    record_path(tmp_path).write_text("as released")
    (tmp_path / f"format-{FORMAT}-linear.xlsx").touch()

    with pytest.raises(SystemExit, match="is released"):
        record(tmp_path)

    assert record_path(tmp_path).read_text() == "as released"
