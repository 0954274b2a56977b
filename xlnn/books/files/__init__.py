"""Books that are files: which kind a file is, how it is read, and how it is replaced."""
