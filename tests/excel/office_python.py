"""The Python that LibreOffice's button starts: office_python.py PIPE FOLDER -E -P -m MODULE ...

It runs the module that the macro asked for. LibreOffice has no COM, so the open workbook is
copied to the in-memory Excel before, and the new sheets are copied back after.
"""

import json
import runpy
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.excel import stand_in

OFFICE = ["/usr/bin/python3", Path(__file__).with_name("office.py")]


def main(pipe, folder, *command):
    subprocess.run([*OFFICE, pipe, "copy", folder], check=True)
    _, workbook = stand_in.start(next(Path(folder).glob("*.xlsm")))
    old = workbook.sheet_names

    module, *sys.argv[1:] = command[command.index("-m") + 1 :]
    with suppress(SystemExit):
        runpy.run_module(module, run_name="__main__")

    new = {
        sheet.name: [["" if cell is None else cell for cell in row] for row in cells]
        for sheet in workbook.sheets
        if sheet.name not in old and (cells := sheet.used_range.api.Value2)
    }
    subprocess.run([*OFFICE, pipe, "add"], input=json.dumps(new).encode(), check=True)
    print(*stand_in.alerts)


if __name__ == "__main__":
    with stand_in.connected():
        main(*sys.argv[1:])
