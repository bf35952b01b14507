"""Runs all the stages of one compile. Their folder lasts only that long: what is worth keeping is in the cache."""

import _signal  # type: ignore[import-not-found]
import marshal
import os
import shutil
import sys

from gencuda.cache.settings import Settings
from gencuda.disk.files import remove, write_if_changed
from gencuda.launcher import reasons
from gencuda.launcher.arguments import CompileCommand
from gencuda.launcher.depfile import write_nvcc_depfile
from gencuda.launcher.notes import OneCompile
from gencuda.launcher.planning import plan_for
from gencuda.launcher.reasons import PassOnError
from gencuda.launcher.side_by_side import Workers
from gencuda.staged.stages.actions import Runner
from gencuda.staged.stages.commands import CUDAFE, FOLDER_SUFFIX, HOST, HOST_OBJECT, Commands
from gencuda.staged.stages.header_list import HEADER_LIST, write_header_list
from gencuda.staged.stages.pipeline import Stages
from gencuda.staged.stages.store import Store
from gencuda.staged.stages.text import Texts
from gencuda.staged.stages.tools import ToolFailedError
from gencuda.staged.stages.whole import WholeObject
from gencuda.steps.receipts import Recorder

_SIGNAL_STATUS = 128


def run_compile(wanted: CompileCommand, settings: Settings) -> int:
    workers, folder = Workers(wanted.options.get("-t")), wanted.output + FOLDER_SUFFIX
    if os.path.lexists(folder) and not os.path.exists(f"{folder}/plan"):  # No earlier compile left it.
        raise PassOnError(reasons.AWKWARD_PATH)
    for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, lambda number, _: sys.exit(_SIGNAL_STATUS + number))
    try:
        plan, warnings = plan_for(wanted)
        # The keys hold this path. Relocatable objects from two folders must differ, or they could not be linked.
        is_relocatable = "--device-c" in plan.commands[CUDAFE]
        output = os.path.join(os.getcwd() if is_relocatable else ".", wanted.output)
        shutil.rmtree(folder, ignore_errors=True)
        remove(output)
        write_if_changed(f"{folder}/plan", marshal.dumps({**plan._asdict(), "salt": "", "is_launched": True}))
        sys.stderr.write(warnings)
        sys.stderr.flush()
        build = OneCompile(f"{folder}/state", settings.folder)
        commands = Commands(f"{folder}/plan", wanted.source, output, build)
        _make_object(commands, Recorder(f"{folder}/start", "", build), workers)
        write_nvcc_depfile(wanted, commands.path(HEADER_LIST))
    except ToolFailedError as error:
        sys.stderr.write(f"{error}\n" if str(error) else "")
        remove(wanted.output)
        return 1
    except OSError:
        raise PassOnError(reasons.SYSTEM) from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return 0


class _Pipeline:
    """A process needs one of its own, for its locks and its connection to a server."""

    def __init__(self, commands: Commands, recorder: Recorder) -> None:
        store = Store(commands.folder)
        self.runner = Runner(commands, store)
        self.texts = Texts(commands, store, self.runner, commands.path("spool"), recorder)
        self.stages = Stages(commands, store, self.runner, self.texts)
        cache = self.runner.cache
        self.whole = cache and WholeObject(commands, store, self.runner, self.texts, recorder, cache)


def _make_object(commands: Commands, recorder: Recorder, workers: Workers) -> None:
    pipeline = _Pipeline(commands, recorder)
    if pipeline.whole and pipeline.whole.restore():
        return
    stages, arches = pipeline.stages, list(commands.lower_in_family)

    def bring_up(stage: str) -> None:
        _Pipeline(commands, recorder).stages.bring_up(stage)

    if arches[1:] or len(commands.assembled_from) > 1:
        workers.run([CUDAFE, *(f"{arch}.text" for arch in arches)], stages.bring_up, bring_up)
        # An arch that takes another's PTX would only wait for it.
        order = sorted(commands.assembled_from, key=lambda arch: stages.leader(commands.assembled_from[arch]) != arch)
        workers.run([f"{arch}.ptxas" for arch in order], stages.bring_up, bring_up)
    stages.bring_up(HOST_OBJECT)
    if pipeline.whole:
        pipeline.whole.store([memo for name, memo in stages.finished.items() if not name.endswith(".text")])
    write_header_list(commands.path(HEADER_LIST), [pipeline.texts.memo_of(arch) for arch in (HOST, *arches)])
