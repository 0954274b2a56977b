"""Step 2: which sheet, which rectangle and which header rows."""
