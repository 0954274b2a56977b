"""How a model is kept in a workbook."""
