"""Asks the driver which GPUs this machine has."""

from __future__ import annotations

from gencuda.steps import step
from gencuda.toolchain.machine import Machine


def gpus(machine: Machine) -> list[int]:
    """Compute capabilities, as 90 for 9.0."""
    if machine.recorded_gpus is None:
        # In a child, because initialising CUDA here would break a caller that forks later.
        answer = machine.run(step("gpus"))
        machine.recorded_gpus = sorted({int(word) for word in answer.stdout.split()})
    return machine.recorded_gpus
