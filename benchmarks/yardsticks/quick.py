"""The quickest script in common use: quick.py BOOK.xlsx

It reads sheet V2 with calamine, fits LightGBM once, and streams the predictions to a new file with
XlsxWriter. It measures no error, explains nothing and leaves the rest of the workbook behind.
"""

import sys

import lightgbm
import pandas as pd
import xlsxwriter

table = pd.read_excel(sys.argv[1], sheet_name="V2", engine="calamine")
inputs, target = table.iloc[:, :-1], table.iloc[:, -1]
inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))
known = target.notna()
table["Predicted"] = lightgbm.train(
    {"verbose": -1}, lightgbm.Dataset(inputs[known], target[known])
).predict(inputs)
with xlsxwriter.Workbook(
    sys.argv[1] + ".out.xlsx", {"constant_memory": True, "nan_inf_to_errors": True}
) as book:
    sheet = book.add_worksheet()
    for number, row in enumerate([list(table), *table.to_numpy(object).tolist()]):
        sheet.write_row(number, 0, row)
