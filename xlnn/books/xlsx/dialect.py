"""The two spellings of a workbook: the usual one, and Excel's "Strict Open XML"."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """The namespaces of Transitional or of Strict Open XML."""

    strict: bool = False

    def _address(self, family: str, name: str) -> str:
        if self.strict:
            return f"http://purl.oclc.org/ooxml/{family}/{name}"
        return f"http://schemas.openxmlformats.org/{family}/2006/{name}"

    @property
    def sheets(self) -> str:
        """Return the namespace of SpreadsheetML."""
        return self._address("spreadsheetml", "main")

    @property
    def links(self) -> str:
        """Return the namespace of relationships."""
        return self._address("officeDocument", "relationships")

    def drawing(self, name: str) -> str:
        """Return a namespace of DrawingML, such as that of "chart"."""
        return self._address("drawingml", name)
