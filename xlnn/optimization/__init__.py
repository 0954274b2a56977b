"""Search for the inputs that best meet some goals, by a stored model and the rows of its sheet."""
