"""The steps of each job, in order, one module for each. Every door calls these.

A `source` is a path, a DataFrame, an openpyxl Workbook or an xlwings Book. Options are those of
`xlnn.settings.Settings`, and outrank the workbook's `xlnn settings` sheet.
"""
