"""Asks the driver which GPUs this machine has."""

import sys
from typing import NamedTuple

from gencuda.disk.files import PACKAGE_FOLDER
from gencuda.toolchain.machine import Machine


class DriverReport(NamedTuple):
    version: str
    """The newest CUDA that it supports; empty if there is no driver."""
    gpus: list[tuple[int, str]]
    """Each one's compute capability, as 90 for 9.0, and name."""


def ask_driver(machine: Machine) -> DriverReport:
    # In a child, because initialising CUDA here would break a caller that forks later.
    answer = machine.run([sys.executable, "-IS", f"{PACKAGE_FOLDER}/device/list_gpus.py"])
    version, *lines = answer.stdout.splitlines() or [""]
    return DriverReport(version, [(int(line.partition(" ")[0]), line.partition(" ")[2]) for line in lines])


def gpus(machine: Machine) -> list[int]:
    if machine.recorded_gpus is None:
        machine.recorded_gpus = sorted({number for number, _ in ask_driver(machine).gpus})
    return machine.recorded_gpus
