"""Step 1: what each cell could be. Nothing is decided here."""
