"""Step 3: leave out totals and notes, and fill in labels that are written once."""
