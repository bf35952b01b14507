"""`gencuda.compile_bytes`: builds one target without a project, and returns its file."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

from gencuda.actions.traces import STATE_FOLDER, digest
from gencuda.api.arguments import check_arguments
from gencuda.api.build import StrPath, configure
from gencuda.api.one_target import TARGET, blaming_arguments, manifest_text, pass_on, target_from
from gencuda.disk.files import write_if_changed
from gencuda.disk.leases import locked
from gencuda.errors import BuildError, UsageError, system_errors
from gencuda.manifest.document import NAMES


def compile_bytes(
    sources: StrPath | Iterable[StrPath | Mapping[str, Any]],
    *,
    type: str = "cubin",
    toolchain: Mapping[str, Any] | None = None,
    profile: str | None = None,
    build_dir: StrPath | None = None,
    **keys: Any,
) -> bytes:
    """Builds a target with these keys, which must make one file. Paths start at the current folder.

    `toolchain` holds a toolchain's keys. With `build_dir`, what is built is kept there, and reused while it is
    up to date; without, nothing is left behind. Safe from many threads and processes.
    """
    check_arguments(toolchain=toolchain, profile=profile, build_dir=build_dir, arches=keys.get("arches"))
    with system_errors(), contextlib.ExitStack() as stack:
        target = target_from({"type": type, "sources": sources, **keys})
        text = manifest_text({TARGET: target}, toolchain)
        if build_dir is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gencuda-"))
        else:
            folder = os.path.join(build_dir, digest(text, profile or "")[:16])
            try:
                stack.enter_context(locked(os.path.join(folder, STATE_FOLDER, "held")))
            except OSError as error:
                raise UsageError(f"argument 'build_dir': cannot use {os.fspath(build_dir)}: {error.strerror}") from None
        path = os.path.join(os.path.realpath(folder), NAMES[0])
        write_if_changed(path, text)
        with blaming_arguments(path, target.get("arches")):
            # The arches are the project's too, so that the machine's GPUs are not asked for in vain.
            build = configure(folder, profile=profile, arches=target.get("arches"))
            for warning in build.warnings:
                pass_on(warning, path, text)
            result = build.make([TARGET])
        if not result.ok:
            raise BuildError(f"the compile failed\n{result.diagnostics}")
        files = result.artifacts[TARGET]
        if len(files) != 1:
            names = ", ".join(file.name for file in files) or "none"
            hint = "name one arch in 'arches', or use a 'type' such as fatbin or static_library"
            raise UsageError(f"compile_bytes returns one file, and this makes: {names}", hint=hint)
        return files[0].read_bytes()
