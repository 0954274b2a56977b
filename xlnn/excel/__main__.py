"""What the VBA starts: `python -m xlnn.excel REQUEST`, or `serve CLSID` for the functions."""

import logging
import os
import sys

from xlnn.excel.places import log_file, user_folder


def main(arguments: list[str]) -> int:
    # Excel's current folder may be a received workbook's, and Windows looks for programs and
    # libraries there.
    user_folder().mkdir(exist_ok=True)
    os.chdir(user_folder())
    logging.basicConfig(filename=log_file(), encoding="utf-8", format="%(asctime)s %(message)s")
    try:
        from xlnn.excel.attach import attach

        xw = attach()
        if arguments[0] == "serve":
            xw.serve(arguments[1])
        else:
            from xlnn.excel.buttons.macros import Click, press

            press(Click.parse(arguments[0]))
    except Exception:  # there is no console, and Excel could not be told
        logging.exception("Could not work with Excel.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
