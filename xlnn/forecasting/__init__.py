"""Forecast the series that a table holds: `history` reads them, and `engine` continues them."""
