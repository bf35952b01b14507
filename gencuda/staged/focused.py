"""Makes one arch's PTX in a focused build.

Which instantiations there are, and their names, is known only once cicc has run. So it runs with the numbers that were
kept the last time, and runs again if it turns out to have left out a kernel that is wanted.
"""

import json

from gencuda.actions.traces import digest
from gencuda.device.names import name_in, signatures
from gencuda.disk.files import read
from gencuda.engine.history import Outcome
from gencuda.execute.processes import ToolFailedError
from gencuda.focus.differences import possible_differences
from gencuda.focus.guards import QUIET_ARGUMENTS, find_bodies, guarded, read_entries
from gencuda.staged.plan import Stage, Tool
from gencuda.staged.positions import without_markers
from gencuda.staged.stages import Stages, write

_MOST_NAMED = 10


class FocusedCode:
    def __init__(self, stages: Stages) -> None:
        self._stages, self._focus = stages, stages.step.session.focus
        self._kept_key = digest("kept numbers", stages.source, stages.step.output, str(self._focus))
        self.left_out: dict[str, dict[str, str]] = {}
        """For each arch, the names of the kernels that it lacks, by symbol."""
        self._in_doubt: dict[str, str] = {}
        """For each kernel whose code may differ from a whole build's, the reason."""

    def make(self, arch: str) -> Outcome | None:
        """Returns None if the text has no kernel that the focus names."""
        stages, stage = self._stages, Stage(Tool.CICC, arch)
        text_file, guarded_file = stages.text_file(arch), stages.path(f"{arch}.focused.ii")
        if not self._focus or not (bodies := find_bodies(text := read(text_file), self._focus.could_name)):
            return None
        action = stages.plan.actions[stage].with_arguments(lambda word: guarded_file if word == text_file else word)
        if {"-lto", "-olto"} & set(action.arguments):
            raise ToolFailedError(
                f"gencuda: error: {stages.source} has link-time optimisation, which rules out a focus"
            )
        action = action._replace(
            arguments=(action.arguments[0], *QUIET_ARGUMENTS, *action.arguments[1:]),
            inputs=tuple(path for path in action.inputs if path != text_file),
            outputs=(*action.outputs, action.value_of("--stub_file_name")),
        )
        kept, outcome = set(json.loads(stages.cache.get_local(self._kept_key) or b"[]")), Outcome.CACHED
        while True:
            write(guarded_file, contents := guarded(text, bodies, kept))
            if stages.reuse_or_run(stage, action, digest(contents)) is Outcome.RAN:
                outcome = Outcome.RAN
            entries = list(read_entries(ptx := read(action.outputs[0])))
            names = {symbol: name_in(full) for symbol, full in signatures(entry.symbol for entry in entries).items()}
            # Nothing could end the program if device code launched a kernel that was left out.
            wanted = (
                item
                for item in entries
                if item.is_used_by_device_code or not self._focus.leaves_out(names[item.symbol])
            )
            if not (missing := {entry.number for entry in wanted if entry.number is not None} - kept):
                break
            stages.cache.put(self._kept_key, json.dumps(sorted(kept := kept | missing)).encode(), is_local=True)
        self.left_out[arch] = {entry.symbol: names[entry.symbol] for entry in entries if entry.number is not None}
        if self.left_out[arch]:
            reasons = possible_differences(without_markers(text), ptx, entries)
            self._in_doubt |= {names[symbol]: reason for symbol, reason in reasons}
        return outcome

    def warnings(self) -> bytes:
        names = sorted(self._in_doubt, key=lambda name: (not self._focus.matches(name), name))
        lines = [
            f"{self._stages.source}: warning: the machine code of {name} may differ from a whole build's, "
            f"because {self._in_doubt[name]}\n"
            for name in names[:_MOST_NAMED]
        ]
        if others := names[_MOST_NAMED:]:
            lines.append(f"{self._stages.source}: warning: so may that of {'; '.join(others)}\n")
        return "".join(lines).encode(errors="surrogateescape")
