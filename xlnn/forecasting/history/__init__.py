"""Read a table as series on one calendar, and record each assumption that it took."""
