"""The pieces that Excel formulas are made of. They know nothing of expressions."""
