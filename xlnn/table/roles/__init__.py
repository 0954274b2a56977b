"""Step 5: decide what each column is for."""
