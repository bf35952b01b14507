"""Compiles a source's host code apart from its device image, so that neither waits for the other or repeats it.

nvcc writes the image into the host code as lines of numbers. Here one `.incbin` stands in their place, the code is
compiled as far as assembly, and the assembler puts the image in. The object has the same bytes. Debug information would
differ, so host code that keeps its positions is compiled with the image in it.
"""

import os
import re
from collections.abc import Mapping

from gencuda.actions.action import Action
from gencuda.actions.traces import digest
from gencuda.disk.files import read
from gencuda.engine.history import Outcome
from gencuda.engine.reuse import circumstances
from gencuda.focus.launches import header_text, noting_registrations
from gencuda.inputs.depfile import read_gcc_depfile
from gencuda.inputs.scanning import has_assembler_files
from gencuda.staged.plan import CUDAFE, FATBINARY, HOST_CODE, IMAGE, IMAGE_CODE, INCLUDED_IMAGE, OBJECT, STUB
from gencuda.staged.positions import asks_for_positions, headers_entered
from gencuda.staged.stages import Stages, write

_FOR_THE_PREPROCESSOR = ("-D", "-U", "-I", "-isystem")
_AFTER_A_STUB_CALL = re.compile(rb"(__device_stub_[^\n;]*;)\s+")
"""The kernel's body stood here, and its lines decide whether the preprocessor leaves a space or a line break."""


def _renumbered(stubs: bytes) -> bytes:
    """The stubs' parameters are numbered on from the temporaries in the kernels, which nearly any edit changes."""
    numbers: dict[bytes, int] = {}
    return re.sub(rb"\b__T[0-9]+\b", lambda name: b"__T%d" % numbers.setdefault(name[0], len(numbers)), stubs)


class HostCode:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._whole = stages.plan.actions[OBJECT]
        self._code = stages.plan.actions[CUDAFE].outputs[-1]
        self._stand_in = b""
        self.headers: list[str] = []
        """The toolkit's headers that the stubs include."""

    def compile(self, stub_file: str, left_out: Mapping[str, str]) -> Outcome:
        """`left_out` has the names of the kernels that a focus left out, by symbol."""
        stages, stubs = self._stages, read(stub_file)
        if left_out:
            write(header := stages.path("focus.h"), header_text(left_out, stages.step.session.focus))
            self._whole = self._whole._replace(arguments=(*self._whole.arguments, "-include", header))
            stubs = noting_registrations(stubs)
        write(stages.path(STUB), stubs if stages.plan.host_keeps_positions else _renumbered(stubs))
        self._stand_in = b"" if stages.plan.host_keeps_positions else self._ask_for_stand_in()
        if not self._stand_in:
            stages.order.wait(HOST_CODE, FATBINARY)
            return self._compile(self._whole, read(stages.path(IMAGE_CODE)))
        action = self._whole.with_values({"-o": stages.path("host.s")})._replace(outputs=(stages.path("host.s"),))
        return self._compile(action.with_arguments(lambda word: "-S" if word == "-c" else word), self._stand_in)

    def assemble(self) -> Outcome:
        stages = self._stages
        stages.order.wait(OBJECT, HOST_CODE)
        if not self._stand_in:
            return Outcome.RAN
        real = read(stages.path(IMAGE_CODE))
        if self._without_image(real) != self._stand_in or os.path.getsize(stages.path(IMAGE)) % 8:
            return self._compile(self._whole, real)  # This toolkit wraps an image in another way than an empty one.
        action = self._whole.with_values({"-x": "assembler"})
        stages.run(OBJECT, action.with_arguments(lambda word: stages.path("host.s") if word == self._code else word))
        return Outcome.RAN

    def _ask_for_stand_in(self) -> bytes:
        """Lets fatbinary wrap an empty image, which it does without waiting for any arch."""
        stages, action = self._stages, self._stages.plan.actions[FATBINARY]
        kept = (word for word in action.arguments if not word.startswith(("--image", "--create", "--embedded-fatbin")))
        empty = action._replace(arguments=(*kept, f"--embedded-fatbin={stages.path('empty.c')}"))
        return (
            b""
            if stages.attempt(HOST_CODE, empty, "empty").status
            else self._without_image(read(stages.path("empty.c")))
        )

    def _without_image(self, code: bytes) -> bytes:
        """Returns fatbinary's code with `.incbin` in place of the numbers, or nothing if it has another form."""
        first, last = code.find(b'\n".quad '), code.rfind(b'\n".quad ')
        ending, lengths = re.subn(rb"fatbinData\[[0-9]+\]", b"fatbinData[]", code[last + 1 :].partition(b"\n")[2])
        included = b'\n".incbin \\"%s\\"\\n"\n' % os.fsencode(self._stages.path(IMAGE))
        return code[:first] + included + ending if first > 0 and lengths == 1 else b""

    def _compile(self, action: Action, image_code: bytes) -> Outcome:
        """Its key is the text that the compiler really sees, which has neither the kernels' bodies nor positions."""
        stages, (seen_file, depfile) = self._stages, map(self._stages.path, ("host.seen", "host.seen.d"))
        write(stages.path(INCLUDED_IMAGE), image_code)
        looking = action.with_values({"-o": seen_file}).with_arguments(
            lambda word: "-E" if word in ("-c", "-S") else word
        )
        looking = looking._replace(arguments=(*looking.arguments, "-P", "-MD", "-MT", "text", "-MF", depfile))
        stages.accept(HOST_CODE, stages.attempt(HOST_CODE, looking, "preprocess"))
        self.headers = [path for path in read_gcc_depfile(depfile) if not path.startswith(stages.path(""))]
        seen, compiler = read(seen_file), stages.step.session.compilers.of_gcc(action.arguments)
        if action is self._whole and has_assembler_files(seen):
            stages.run(HOST_CODE, action)
            return Outcome.RAN

        pairs = zip(("", *action.arguments), action.arguments, strict=False)
        words = (word for before, word in pairs if not word.startswith(_FOR_THE_PREPROCESSOR) and before != "-isystem")
        keyed = action._replace(arguments=tuple(words), environment={}, tools=compiler.programs, inputs=())
        # A system header draws no warning, and -Werror could turn on that.
        own = (path for path, is_system in headers_entered(read(stages.text_file(""))).items() if not is_system)
        anywhere = stages.key(
            keyed, digest(_AFTER_A_STUB_CALL.sub(rb"\1", seen)), *own, *circumstances(action.arguments, [compiler])
        )
        exact = digest(anywhere, stages.digest_of(self._code), read(stages.path(STUB)))
        keys = [exact] if action is self._whole or asks_for_positions(seen) else [anywhere, exact]
        if stages.restore(HOST_CODE, action.outputs, *keys):
            return Outcome.CACHED
        result = stages.run(HOST_CODE, action)
        if stages.step.session.compilers.still_answer_so([compiler]):
            stages.store(exact if result.printed else keys[0], action.outputs, result)  # A warning has a position.
        return Outcome.RAN
