"""The what if sheet, and the printer that writes a model as Excel formulas."""
