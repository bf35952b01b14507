"""Any Python that a generator starts imports this first. It reports the modules and files that the process used."""

import atexit
import os
import sys

_REPORT = os.environ.get("GENCUDA_PYTHON_REPORT")
_modules, _reported = set(), set()


def _report(**lists):
    """Each report is one line, written at once, since a worker process may be ended without warning."""
    text = ", ".join(f'"{key}": [{", ".join(map(_quoted, values))}]' for key, values in lists.items())
    with open(_REPORT, "ab", buffering=0) as file:
        file.write(f"{{{text}}}\n".encode(errors="surrogateescape"))


def _quoted(text):
    """Importing json here could take a module of the user's by that name, or hide one."""
    letters = (f"\\u{ord(letter):04x}" if letter in '"\\' or letter < " " else letter for letter in text)
    return '"' + "".join(letters) + '"'


def _note(event, arguments):
    if event == "import":
        _modules.add(arguments[0])
    elif event == "open" and arguments[0] != _REPORT:
        is_written = arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_CREAT)
        _note_path("written" if is_written else "read", arguments[0])
    elif event in ("os.listdir", "os.scandir") and "importlib" not in sys._getframe(1).f_code.co_filename:
        _note_path("listed", arguments[0] or ".")


def _note_path(use, path):
    if not isinstance(path, int):
        path = os.path.abspath(os.fsdecode(path))
        # Python may take a module from its bytecode, but it is the source that counts.
        if (use, path) not in _reported and "/__pycache__/" not in path and path != __file__:
            _reported.add((use, path))
            _report(**{use: [path]})


def _report_modules():
    loaded = {name: module for name, module in list(sys.modules.items()) if type(module) is type(os)}
    for path in (vars(module).get("__file__") for module in loaded.values()):
        if isinstance(path, str) and os.path.isabs(path):
            _note_path("read", path)
    _report(folders=map(os.path.abspath, sys.path), modules=sorted(_modules.union(loaded)))


def _distrust_bytecode():
    """Python takes bytecode for good if its source has the same size and second. Only installed modules keep theirs."""
    from importlib.machinery import SourceFileLoader

    def path_stats(loader, path, usual=SourceFileLoader.path_stats):
        if "-packages/" in path or path.startswith(os.path.dirname(os.__file__)):
            return usual(loader, path)
        raise OSError

    SourceFileLoader.path_stats = path_stats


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
    atexit.register(_report_modules)
    _distrust_bytecode()
_make_way()
