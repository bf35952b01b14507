"""Asks nvcc for its plan of one compile."""

import os
import re

from gencuda.launcher import reasons
from gencuda.launcher.arguments import CompileCommand
from gencuda.launcher.reasons import PassOnError
from gencuda.staged.limits import check_flags, check_named_files
from gencuda.staged.plan import PROBE_OBJECT, PROBE_SOURCE, NotUnderstoodError, Plan, host_compiler_in, parse_plan
from gencuda.staged.stages.commands import HOST_OBJECT
from gencuda.staged.verified import VERIFIED
from gencuda.steps.cached_compiles import can_be_cached
from gencuda.steps.processes import spawn

_RELEASE = re.compile(r"-D__CUDACC_VER_MAJOR__=(\d+) -D__CUDACC_VER_MINOR__=(\d+)")
_WARNING = re.compile(r"^nvcc warning *:.*\n", re.MULTILINE)


def plan_for(wanted: CompileCommand) -> tuple[Plan, str]:
    """Also returns nvcc's own warnings about the command."""
    from_environment = (os.environ.get(name, "") for name in ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"))
    try:
        check_flags([*wanted.others, *" ".join(from_environment).split()])
    except NotUnderstoodError:
        raise PassOnError(reasons.OTHER_FILES) from None
    probe = [wanted.nvcc, *wanted.others, "--objdir-as-tempdir", PROBE_SOURCE, "-o", PROBE_OBJECT, "--dryrun"]
    ended = spawn(probe, dict(os.environ))
    answer = os.fsdecode(ended.printed)
    if ended.status or not (release := _RELEASE.search(answer)):
        raise PassOnError(reasons.REFUSED)
    if not (verified := VERIFIED.get(".".join(release.groups()))):
        raise PassOnError(reasons.TOOLKIT)
    try:
        plan = parse_plan(_WARNING.sub("", answer), host_compiler_in(answer), verified)
        check_named_files(plan, ".")
    except NotUnderstoodError:
        raise PassOnError(reasons.PLAN) from None
    host = plan.commands[HOST_OBJECT]
    if "-- Filter Dependencies --" in answer or not can_be_cached(host) or any(word[:2] == "-M" for word in host):
        raise PassOnError(reasons.OTHER_FILES)
    # Threads in ptxas would be more jobs than the build allows, and the object would record them.
    return plan._replace(splits_ptxas=False), "".join(_WARNING.findall(answer))
