"""What `fit` reports, but for its summary and its formulas, which have packages of their own."""
