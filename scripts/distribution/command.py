"""The wheel's `convoy` command. It lies beside the package and does not import it, so that it starts at once."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    engine = Path(__file__).with_name("convoy") / "_native/bin/convoy"
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(engine, [str(engine), *sys.argv[1:]])
