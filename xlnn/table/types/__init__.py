"""Step 4: decide each column's type, and convert its cells."""
