"""What `optimize` reports: the best choices, a verdict on them, and charts round the best."""
