"""The summary sheet."""
