"""Installing and checking the Excel side."""
