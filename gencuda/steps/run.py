"""Starts a step: `run.py NAME ARGUMENT...`. As a module, a step loads from bytecode and can import another."""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
    status = __import__(f"gencuda.steps.{sys.argv[1]}", fromlist=["main"]).main(sys.argv[2:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # Tearing the interpreter down would add a tenth to a short step.
