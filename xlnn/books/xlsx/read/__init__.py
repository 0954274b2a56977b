"""From a sheet's XML to cells and formulas."""
