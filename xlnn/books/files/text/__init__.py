"""Files of text: delimited, lined up with spaces, HTML or XML."""
