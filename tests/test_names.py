"""A reader who searches the source for a class finds one."""

import re
from collections import Counter

from tests.support import ROOT


def test_no_two_classes_share_a_name():
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "xlnn").rglob("*.py")]
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class (\w+)", text))

    assert "Model" in names
    assert [name for name, count in names.items() if count > 1] == []
