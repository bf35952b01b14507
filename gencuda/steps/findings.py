"""What the check has found out, which the steps start from."""

from typing import NamedTuple

from gencuda.actions.traces import FileState
from gencuda.engine.settings import BuildSettings
from gencuda.inputs.compilers import Compilers


class Findings(NamedTuple):
    state: str
    settings: BuildSettings
    compilers: Compilers
    known: dict[str, FileState]
    jobserver: list[str]
