"""The Office Open XML package, as reading and writing both need it."""
