"""The `opgraft` command of a pip installation, which hands over to the native program."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from opgraft import install_prefix


def main() -> NoReturn:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = str(Path(install_prefix(), "bin", "opgraft"))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
