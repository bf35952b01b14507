"""Runs some of nvcc's stages for one source: `PLAN SOURCE OBJECT OUTPUT STAGE...`.

Each stage has a key that covers all that it reads, and is skipped while that key stands. Ninja's edges
only decide what runs side by side: a stage whose input has gone missing makes it again.
"""

from __future__ import annotations

import marshal
import os
import sys

from gencuda.steps.depfile import read_gcc_depfile, write_depfile
from gencuda.steps.files import read, remove, signature
from gencuda.steps.stage_store import Memo, Store, see, unchanged, write_if_changed
from gencuda.steps.stage_tools import ToolFailedError, digest, run_tool

SOURCE, REAL_SOURCE, OBJECT, NAME, FOLDER, TEXT = (f"\0{number}\0" for number in range(6))
"""Placeholders in a plan's commands. NAME is the object's bare name, and TEXT a file of preprocessed text."""

HOST = "host"
_SPOOL_FILES = 256
"""Ninja 1.12+ preprocesses every source before it compiles any; past this, text is made again when needed."""


class Stages:
    def __init__(self, plan_path: str, source: str, output: str) -> None:
        plan = marshal.loads(read(plan_path))
        self._commands: dict[str, list[str]] = plan["commands"]
        self._lower_kin: dict[str, list[str]] = plan["arches"]
        self._environment: dict[str, str] = plan["environment"]
        self._salt: str = plan["salt"]
        self._output = output
        self._folder = f"{output}.stages"
        self._spool = os.path.join(os.path.dirname(plan_path), "spool")
        self._names = {SOURCE: source, REAL_SOURCE: os.path.realpath(source), FOLDER: self._folder}
        self._names |= {OBJECT: output, NAME: os.path.basename(output)}
        self._store = Store(self._folder)
        self._checked: dict[str, Memo] = {}
        self.headers: dict[str, None] = {}
        self.headers_changed = False
        os.makedirs(self._folder, exist_ok=True)

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def _text_path(self, arch: str) -> str:
        return f"{self._spool}/{digest(self._output)}.{arch}.ii"

    def _argv(self, command: str) -> list[str]:
        names = self._names | {TEXT: self._text_path(command.partition(".")[0])}
        words = self._commands.get(command, [])
        for placeholder, name in names.items():
            words = [word.replace(placeholder, name) for word in words]
        return words

    def _run(self, command: str, *extra: str) -> None:
        if command in self._commands:
            run_tool([*self._argv(command), *extra], self._environment, self._folder)

    def _key(self, command: str, *inputs: str) -> str:
        return digest(self._salt, *self._argv(command), *inputs)

    def _standing(self, stage: str, key: str) -> Memo | None:
        """The stage's memo if it need not run; otherwise the memo is gone."""
        memo = self._store.load(stage)
        if memo and memo.key == key and unchanged(memo.outputs) and unchanged(memo.inputs):
            return self._store.save(stage, memo)
        self._store.forget(stage)
        return None

    def _finish(self, stage: str, key: str, outputs: list[str], note: str = "") -> Memo:
        return self._store.save(stage, Memo(key, {path: see(path) for path in outputs}, {}, note))

    def _earlier(self, stage: str) -> Memo:
        """A stage that an earlier edge has seen to."""
        memo = self._checked.get(stage) or self._store.load(stage)
        return memo if memo and unchanged(memo.outputs) else self.bring_up(stage)

    def bring_up(self, stage: str) -> Memo:
        """A stage is `ARCH.KIND`, and each kind has a method below."""
        arch, _, kind = stage.partition(".")
        self._checked[stage] = getattr(self, f"_{kind}")(arch)
        return self._checked[stage]

    def _text(self, arch: str, *, keep: bool = False) -> Memo:
        """Preprocesses. The note is the text's digest, which covers line numbers through its markers."""
        stage, path = f"{arch}.text", self._text_path(arch)
        before = self._store.load(stage)
        memo = None if keep else self._standing(stage, self._key(stage))
        if not memo:
            os.makedirs(self._spool, exist_ok=True)
            self._store.forget(stage)
            with open(depfile := f"{path}.d", "w"):
                started = os.stat(depfile).st_mtime_ns
            try:
                self._run(stage, "-MD", "-MT", "text", "-MF", depfile)
                headers = {header: see(header) for header in read_gcc_depfile(depfile)}
                text = digest(read(path))
            except BaseException:
                remove(path)
                raise
            finally:
                remove(depfile)
            # A header saved while the preprocessor ran may not be the one that it read.
            headers |= {header: ("", "") for header in headers if os.stat(header).st_mtime_ns >= started}
            memo = self._store.save(stage, Memo(self._key(stage), {}, headers, text))
            self.headers_changed |= not before or list(before.inputs) != list(headers)
            if not keep and ((before and before.note == text) or len(os.listdir(self._spool)) > _SPOOL_FILES):
                remove(path)
        self.headers |= dict.fromkeys(memo.inputs)
        return memo

    def _run_on_text(self, arch: str, command: str, expected: str) -> bool:
        """Returns whether the text was still the expected one."""
        path = self._text_path(arch)
        as_expected = (os.path.exists(path) and digest(read(path)) == expected) or self._text(
            arch, keep=True
        ).note == expected
        try:
            self._run(command)
        finally:
            remove(path)
        return as_expected

    def _cudafe(self, _: str, *, keep: bool = False) -> Memo:
        """Splits off the host code. The note is its digest: the code itself lasts only until the object is made."""
        text = self._earlier(f"{HOST}.text").note
        stage = f"{HOST}.cudafe"
        key = self._key(stage, text)
        memo = None if keep else self._standing(stage, key)
        if not memo:
            self._store.forget(stage)
            key *= self._run_on_text(HOST, stage, text)
            memo = self._finish(stage, key, [self._path("module_id")], digest(read(self._host_code)))
        remove(self._text_path(HOST))
        return memo

    @property
    def _host_code(self) -> str:
        return self._after("--gen_c_file_name", f"{HOST}.cudafe")[0]

    def _after(self, option: str, command: str) -> list[str]:
        argv = self._argv(command)
        return [argv[index + 1] for index, word in enumerate(argv) if word == option]

    def _cicc(self, arch: str) -> Memo:
        """Compiles to PTX, unless a lower arch of the family has the same text; the note then names that one."""
        stage, text = f"{arch}.cicc", self._earlier(f"{arch}.text").note
        leader = next((kin for kin in self._lower_kin[arch] if self._earlier(f"{kin}.text").note == text), "")
        if leader:
            remove(self._text_path(arch))
            return self._finish(stage, "", [], leader)
        key = self._key(stage, text, self._earlier(f"{HOST}.cudafe").digest_of(self._path("module_id")))
        if not (memo := self._standing(stage, key)):
            key *= self._run_on_text(arch, stage, text)
            for unused in (*self._after("--gen_c_file_name", stage), *self._after("--gen_device_file_name", stage)):
                remove(unused)
            memo = self._finish(stage, key, self._cicc_outputs(arch))
        remove(self._text_path(arch))
        return memo

    def _cicc_outputs(self, arch: str) -> list[str]:
        return [path for option in ("-o", "-olto", "--stub_file_name") for path in self._after(option, f"{arch}.cicc")]

    def _ptxas(self, arch: str) -> Memo:
        """Its outputs are all that the object takes from this arch."""
        stage, compiled = f"{arch}.ptxas", self._cicc_outputs(arch)
        if leader := self._earlier(f"{arch}.cicc").note:
            self._earlier(f"{leader}.cicc")
            for theirs, ours in zip(self._cicc_outputs(leader), compiled, strict=True):
                target = (f"\n.target sm_{name}\n".encode() for name in (leader, arch))
                write_if_changed(ours, read(theirs).replace(next(target), next(target), 1))
        key = self._key(stage, digest(read(compiled[0])))
        note = digest(*map(read, compiled))
        if not self._standing(stage, key):
            self._run(stage)
        return self._finish(stage, key, self._after("-o", stage), note)

    def _object(self, _: str) -> Memo:
        """Packs the images into a fatbin, and compiles the host code around it."""
        stage = f"{HOST}.object"
        images = []
        for arch in self._lower_kin:
            intact = all(map(os.path.exists, self._cicc_outputs(arch)))
            images.append((self._earlier if intact else self.bring_up)(f"{arch}.ptxas").result)
        host_code = self._earlier(f"{HOST}.cudafe").note
        key = self._key(stage, *self._argv(f"{HOST}.fatbinary"), host_code, *images)
        if not (memo := self._standing(stage, key)):
            if not signature(self._host_code) or digest(read(self._host_code)) != host_code:
                key *= self._cudafe(HOST, keep=True).note == host_code
            self._run(f"{HOST}.fatbinary")
            self._run(stage)
            memo = self._finish(stage, key, [self._output])
        for temporary in (self._host_code, self._path("fatbin"), self._path("fatbin.c")):
            remove(temporary)
        return memo


def main(arguments: list[str]) -> int:
    plan, source, object_path, output, *names = arguments
    try:
        stages = Stages(plan, source, object_path)
        results = [stages.bring_up(name).result for name in names]
        if output != object_path:
            write_if_changed(output, " ".join(results).encode())
        elif stages.headers_changed:
            os.utime(output)  # Or Ninja would find a new header newer than the output, and call again.
        if any(name.endswith(".text") for name in names):
            write_depfile(output, list(stages.headers))
    except (ToolFailedError, OSError) as error:
        print(error, file=sys.stderr, end="\n" * bool(str(error)))
        return 1
    return 0
