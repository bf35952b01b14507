"""The flags under which a source keeps plain nvcc, even though its plan can be read."""

import os
import re

from gencuda.staged.plan import NotUnderstoodError, Plan

# These keep or time intermediates, or read files that no key covers.
_UNVERIFIED_FLAGS = re.compile(
    r"--?(keep|save-temps|time|fdevice-time-trace|source-in-ptx|src-in-ptx|options-file|optf|dryrun"
    r"|jobserver|apply-controls)\b"
)


def check_flags(words: list[str]) -> None:
    if flag := next(filter(_UNVERIFIED_FLAGS.match, words), None):
        raise NotUnderstoodError(f"the staged pipeline is not verified with {flag}")


def check_named_files(plan: Plan, work: str) -> None:
    """The plain pipeline watches any file that a flag names, and a stage's key covers none."""
    for stage, (_, *words) in plan.commands.items():
        if stage.endswith((".cudafe", ".cicc", ".ptxas")):
            check_flags(words)
            for part in (part for word in words if "\0" not in word for part in re.split("[=,]", word)):
                if part[:1] != "-" and ("." in part or "/" in part) and os.path.isfile(os.path.join(work, part)):
                    raise NotUnderstoodError(f"a flag for one of nvcc's tools names the file {part}")
