"""From an expression's tree to an Excel formula."""
