"""Any Python that a generator starts imports this first. It reports the modules and files that the process used."""

import atexit
import os
import sys

_REPORT = os.environ.get("GENCUDA_PYTHON_REPORT")
_modules, _read, _written = set(), set(), set()


def _note(event, arguments):
    if event == "import":
        _modules.add(arguments[0])
    elif event == "open" and not isinstance(arguments[0], int):
        is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
        (_written if is_written else _read).add(os.path.abspath(os.fsdecode(arguments[0])))


def _write_report():
    loaded = {
        name: vars(module).get("__file__") for name, module in list(sys.modules.items()) if type(module) is type(os)
    }
    read = {path for path in (*_read, *loaded.values()) if isinstance(path, str) and os.path.isabs(path)}
    report = {
        "folders": [os.path.abspath(folder) for folder in sys.path],
        "modules": sorted(_modules.union(loaded)),
        # Python may have taken a module from its bytecode, but it is the source that counts.
        "read": sorted(path for path in read if "/__pycache__/" not in path and path != __file__),
        "written": sorted(_written),
    }
    import json

    with open(_REPORT, "ab", buffering=0) as file:
        file.write(json.dumps(report).encode() + b"\n")


def _make_way():
    """Leaves the path, and runs the environment's own file of this name."""
    from importlib.machinery import PathFinder

    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    hidden = PathFinder.find_spec(__name__)
    if hidden:
        from importlib.util import module_from_spec

        hidden.loader.exec_module(module_from_spec(hidden))


if _REPORT and hasattr(sys, "addaudithook"):
    sys.addaudithook(_note)
    atexit.register(_write_report)
_make_way()
