"""`python -m annotator.operations.tethered MODULE ARGS`: run a module for only as long as the supervisor lives.

Standard input is a pipe from the supervisor, which closes however the supervisor ends, even by SIGKILL.
"""

import os
import runpy
import signal
import sys
import threading


def die_with_supervisor() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=die_with_supervisor, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
