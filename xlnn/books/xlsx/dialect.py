"""The two spellings of a workbook: the usual one, and Excel's "Strict Open XML"."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    strict: bool = False

    def _address(self, family: str, name: str) -> str:
        if self.strict:
            return f"http://purl.oclc.org/ooxml/{family}/{name}"
        return f"http://schemas.openxmlformats.org/{family}/2006/{name}"

    @property
    def sheets(self) -> str:
        return self._address("spreadsheetml", "main")

    @property
    def links(self) -> str:
        return self._address("officeDocument", "relationships")

    def drawing(self, name: str) -> str:
        return self._address("drawingml", name)
