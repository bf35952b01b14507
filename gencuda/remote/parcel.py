"""Turns an action into what a farm runs, and a farm's result back into files.

The tool travels with its own loader and libraries, so a worker needs nothing installed. No path of this machine names
a file there, which lets every checkout share results.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence

from gencuda.actions.action import Action, Result
from gencuda.disk.files import read
from gencuda.remote.blobs import Blob, FarmError
from gencuda.remote.messages import Message, message

_FILES = "gencuda-files-5c1e07b9"
"""Tools write this name into messages and line markers. No source holds it, so ours can safely be put in its place."""
_TOOLS, _LIBRARIES = "gencuda-tools", "gencuda-libraries"
_LISTED_BY_LDD = re.compile(r"(?m)^\t(?:(\S+) => )?(/.*) \(0x")


def libraries_of(listing: str) -> dict[str, str]:
    """Reads what `ldd` printed. Returns each library's path by its name, and the loader's under an empty name."""
    return {"" if "/" in name else name: path for name, path in _LISTED_BY_LDD.findall(listing)}


class Parcel:
    def __init__(
        self,
        action: Action,
        folder: str,
        libraries: Mapping[str, str],
        tools: Mapping[str, Blob],
        platform: Sequence[tuple[str, str]],
    ) -> None:
        """The action's inputs and outputs all lie in `folder`. `tools` has its tools and their libraries, by path."""
        self._action, self._folder = action, folder
        self._names = f"{_FILES}/".encode(), os.fsencode(f"{folder}/")
        self._outputs = {self._there(path): path for path in action.outputs}
        tree = {
            _FILES: {os.path.basename(path): Blob.of(path) for path in action.inputs},
            _TOOLS: {os.path.basename(path): tools[path] for path in action.tools},
            _LIBRARIES: {name or "ld.so": tools[path] for name, path in libraries.items()},
        }
        folders = {
            name: _blob("Directory", files=_nodes(files, is_executable=name != _FILES)) for name, files in tree.items()
        }
        root = _blob("Directory", directories=_nodes(folders))
        # A variable that names the folder of one of its tools is how a tool finds its data.
        homes = {os.path.dirname(path) for path in action.tools[1:]}
        variables = sorted(name for name, value in action.environment.items() if value in homes)
        start = (f"{_LIBRARIES}/ld.so", "--library-path", _LIBRARIES) if libraries else ()
        properties = {"properties": [{"name": name, "value": value} for name, value in platform]}
        command = _blob(
            "Command",
            arguments=[
                *start,
                f"{_TOOLS}/{os.path.basename(action.arguments[0])}",
                *map(self._there, action.arguments[1:]),
            ],
            environment=[{"name": name, "value": _TOOLS} for name in variables],
            output_files=sorted(self._outputs),
            output_paths=sorted(self._outputs),
            platform=properties,
        )
        self.key = _blob("Action", command=command.digest, input_root=root.digest, platform=properties)
        self.description = [self.key, command]
        self.inputs = [root, *folders.values(), *(blob for files in tree.values() for blob in files.values())]

    def _there(self, word: str) -> str:
        return word.replace(f"{self._folder}/", f"{_FILES}/")

    def unpack(self, result: Message, download: Callable[[Message], bytes]) -> tuple[dict[str, bytes], Result]:
        """Returns the outputs by their paths here. There are none if the tool failed."""
        printed = (result.stdout or download(result.stdout_digest)) + (result.stderr or download(result.stderr_digest))
        printed = printed.replace(*self._names)
        if result.exit_code:
            return {}, Result(printed, status=result.exit_code)
        digests = {file.name: file.digest for file in result.output_files}
        if not self._outputs.keys() <= digests.keys():
            raise FarmError("did not return all of a stage's files")
        files = {path: download(digests[name]) for name, path in self._outputs.items()}
        if any(self._names[0] in contents and b"\0" in contents for contents in files.values()):
            raise FarmError("made a binary file that names the worker's folder")
        files = {path: contents.replace(*self._names) for path, contents in files.items()}
        start, end = (time.seconds + time.nanos / 1e9 for time in (result.execution.start, result.execution.end))
        return files, Result(printed, max(end - start, 0) if start else 0)

    def pack(self, result: Result) -> tuple[Message, list[Blob]]:
        """Returns what a farm would have answered, from the action's run here, with the blobs that it names."""
        files = {name: Blob.of(read(path).replace(*self._names[::-1])) for name, path in self._outputs.items()}
        printed = Blob.of(result.printed.replace(*self._names[::-1]))
        end = {"seconds": 1 + int(result.seconds), "nanos": int(result.seconds % 1 * 1e9)}
        execution = {"start": {"seconds": 1}, "end": end}
        answer = message("ActionResult", output_files=_nodes(files), stderr_digest=printed.digest, execution=execution)
        return answer, [*self.description, printed, *files.values()]


def _blob(kind: str, **fields: object) -> Blob:
    return Blob.of(message(kind, **fields).SerializeToString(deterministic=True))


def _nodes(blobs: Mapping[str, Blob], *, is_executable: bool = False) -> list[dict[str, object]]:
    return [{"name": name, "digest": blobs[name].digest, "is_executable": is_executable} for name in sorted(blobs)]
