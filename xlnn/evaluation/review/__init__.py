"""Compare the rows that a stored model scores with those that it was trained and tested on."""
