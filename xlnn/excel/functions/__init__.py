"""What the worksheet functions of `xlnn.excel.udfs` work out."""
