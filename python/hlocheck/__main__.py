"""The `hlocheck` command of a wheel."""

import os
import signal
import sys

from hlocheck._binary import binary, environment


def main() -> None:
    # Python ignores it, and the binary would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(binary(), ["hlocheck", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
