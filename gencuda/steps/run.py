"""The program that the client starts: `run.py STATE check NINJA`, or `run.py STATE KIND OUTPUT COMMAND...`.

It runs without the site's packages, which no step needs and which take long to set up.
"""

import os
import signal
import sys

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ninja cleans up after Ctrl-C, and nobody wants a traceback.
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
    from gencuda.steps.check import main

    status = main(sys.argv[1], sys.argv[2:])
    sys.stderr.flush()
    os._exit(status)  # Tearing the interpreter down would add a tenth to a build that has nothing to do.
