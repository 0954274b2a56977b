"""From `Sheet` values to XML parts, grafted into the package."""
