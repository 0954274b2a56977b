"""The operations of the language, each with its numpy form and its Excel form."""
