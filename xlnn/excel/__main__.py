"""What the VBA starts: `python -m xlnn.excel REQUEST`, or `serve CLSID` for the functions."""

import logging
import os
import sys

from xlnn.excel import attach
from xlnn.excel.buttons.click import Click
from xlnn.excel.places import log_file, user_folder


def main(arguments: list[str]) -> int:
    """Return the exit status. There is no console, so a failure goes to the log."""
    attach.mend_home()
    # Excel's current folder may be a received workbook's, and Windows looks for programs and
    # libraries there.
    user_folder().mkdir(exist_ok=True)
    os.chdir(user_folder())
    logging.basicConfig(filename=log_file(), encoding="utf-8", format="%(asctime)s %(message)s")
    click = None
    try:
        if arguments[0] == "serve":
            attach.attach().serve(arguments[1])
        else:
            click = Click.parse(arguments[0])
            attach.attach()
            from xlnn.excel.buttons.macros import press

            press(click)
    except Exception:
        logging.exception("Could not work with Excel.")
        attach.recover(tell_user=click is not None)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
