"""Starts a step: `run.py STEP ARGUMENT...`. Build folders of every release name this file, so it must stay here."""

import _signal  # type: ignore[import-not-found]  # `signal` imports enum, which would double the start-up time.
import os
import sys

STEPS = {
    "tool": "steps.tool.run",
    "link": "steps.tool.link",
    "link-extension": "steps.extensions.link",
    "precompile": "steps.tool.precompile",
    "compile": "steps.tool.compile_with_gcc",
    "compile-nvcc": "steps.tool.compile_with_nvcc",
    "compile-clang": "steps.clang.main",
    "compile-nasm": "steps.tool.compile_with_nasm",
    "generate": "steps.generate.main",
    "gpus": "steps.gpus.main",
    "stage": "staged.stages.edge.main",
    "middle-stage": "staged.stages.edge.main",
    "skippable-stage": "staged.stages.edge.main",
}

if __name__ == "__main__":
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # Ninja cleans up after Ctrl-C, and nobody wants a traceback.
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
    module, _, function = STEPS[sys.argv[1]].rpartition(".")
    from gencuda.steps import job_slots

    slot = None
    try:
        if pipes := os.environ.pop(job_slots.VARIABLE, ""):
            slot = job_slots.Slot(pipes.split("\n"))
        status = getattr(__import__(f"gencuda.{module}", fromlist=[function]), function)(sys.argv[2:])
    except OSError as error:
        status = 1
        print(f"gencuda: error: {error.filename or sys.argv[2]}: {error.strerror}", file=sys.stderr)
    finally:
        if slot:
            slot.give_back()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # Tearing the interpreter down would add a tenth to a short step.
