"""`gencuda doctor` examines this machine for what a CUDA build needs, and says how to fix what is wrong."""

import json
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

from gencuda.builddir.configuration import read_record
from gencuda.cli.doctor_farm import try_farm
from gencuda.cli.output import coloured
from gencuda.commands.refresh import find_layout
from gencuda.device.arch import Arch
from gencuda.disk.watch import Watcher
from gencuda.errors import Error, UsageError
from gencuda.manifest.request import Request
from gencuda.manifest.versions import numbers
from gencuda.remote.settings import read_farm_settings
from gencuda.toolchain.gpus import DriverReport, ask_driver
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.ninja_program import find_ninja, ninja_version
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain
from gencuda.toolchain.toolkit import Toolkit


class Finding(NamedTuple):
    topic: str
    status: str
    """`ok`, `warning`, or `error` for what stops a build."""
    text: str
    fix: str = ""


def doctor(arguments: Namespace) -> int:
    request = Request(nvcc=arguments.nvcc, cuda_compiler=arguments.cuda_compiler, host_compiler=arguments.host_compiler)
    request = request._replace(
        remote=arguments.remote, remote_jobs=arguments.remote_jobs, remote_platform=arguments.remote_platform
    )
    findings = _examine(request.with_absolute_paths())
    if arguments.json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    else:
        for topic, status, text, fix in findings:
            print(f"{coloured(f'{status:<8}', status, sys.stdout)}{topic:<15}{text}")
            if fix:
                print(f"{'':<23}fix: {fix}")
    return 2 if any(finding.status == "error" for finding in findings) else 0


def _examine(request: Request) -> list[Finding]:
    machine = Machine(Watcher())
    toolchain = Toolchain(machine, request, lambda _: None, Spec())
    findings = _guarded("host compiler", _host_compiler(toolchain))
    toolkit = None
    if findings[0].status == "ok":
        findings += _guarded("toolkit", _toolkit(toolchain))
        toolkit = toolchain.toolkit if findings[1].status == "ok" else None
    for version, nvcc in toolchain.other_toolkits(toolkit):
        findings.append(Finding("toolkit", "ok", f"CUDA {version} ({nvcc}), also found; --nvcc chooses it"))
    findings += _guarded("ninja", _ninja())
    findings += _guarded("farm", _farm(request, toolkit))
    return findings + list(_driver(ask_driver(machine), toolkit))


def _guarded(topic: str, check: Iterator[Finding]) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings += check  # What it yielded before an error is kept.
    except Error as error:
        findings.append(Finding(topic, "error", error.notices[0].message, error.notices[0].hint or "install it again"))
    return findings


def _host_compiler(toolchain: Toolchain) -> Iterator[Finding]:
    yield Finding("host compiler", "ok", f"{toolchain.compilers.description} ({toolchain.compilers.cxx})")


def _toolkit(toolchain: Toolchain) -> Iterator[Finding]:
    if not (toolkit := toolchain.toolkit):
        yield Finding("toolkit", "error", toolchain.why_no_cuda, toolchain.how_to_get_cuda)
        return
    yield Finding("toolkit", "ok", f"CUDA {toolkit.version} ({toolkit.nvcc}), chosen")
    if toolchain.other_cuda_compiler:
        yield Finding("toolkit", "ok", f"CUDA sources are compiled by {toolchain.other_cuda_compiler}")
        return
    toolchain.check_host_compiler(())
    if toolchain.change_of_host:
        yield Finding("toolkit", "ok", toolchain.change_of_host.message)
    else:
        yield Finding("toolkit", "ok", f"it supports {toolchain.compilers.describe(toolkit.host.compiler)}")


def _ninja() -> Iterator[Finding]:
    ninja, on_path = find_ninja(), shutil.which("ninja")
    yield Finding("ninja", "ok", f"{ninja_version(ninja)} ({ninja})")
    if ninja != on_path:
        problem = f"{on_path} is older than 1.11" if on_path else "there is no ninja on PATH"
        yield Finding(
            "ninja", "warning", problem, f"use `gencuda build`, or put {os.path.dirname(ninja)} first on PATH"
        )


def _farm(request: Request, toolkit: Toolkit | None) -> Iterator[Finding]:
    """Tries the farm that a build here would use."""
    record = read_record(find_layout(".", None).work)
    recorded = {name: value for name, value in record.observations.environment.items() if value} if record else {}
    try:
        settings = read_farm_settings(recorded, (record.request.updated(request) if record else request).remote_flags)
    except ValueError as error:
        raise UsageError(str(error), hint="correct that setting") from None
    if settings and toolkit:
        if problem := try_farm(settings, toolkit):
            yield Finding("farm", "error", problem, "check the farm and its settings, or build with --remote off")
        else:
            did = "ran ptxas, and gave this machine's bytes" if settings.jobs else "stored a result, and returned it"
            yield Finding("farm", "ok", f"{settings.address} {did}")


def _driver(driver: DriverReport, toolkit: Toolkit | None) -> Iterator[Finding]:
    if not driver.version:
        fix = "building needs none; install NVIDIA's driver to run here"
        yield Finding("driver", "warning", "no NVIDIA driver", fix)
        return
    yield Finding("driver", "ok", f"supports CUDA {driver.version}")
    if toolkit and numbers(toolkit.version)[:2] > numbers(driver.version):
        same_major = numbers(toolkit.version)[0] == numbers(driver.version)[0]
        effect = "its PTX will not load" if same_major else "its programs will not run"
        fix = f"update the driver, or use CUDA {driver.version}"
        if same_major:
            fix += ", or build for this GPU's own arch"
        yield Finding("driver", "warning", f"CUDA {toolkit.version} is newer than the driver, so {effect} here", fix)
    if not driver.gpus:
        yield Finding("gpu", "warning", "the driver offers no GPU", "check nvidia-smi and CUDA_VISIBLE_DEVICES")
    for number, name in driver.gpus:
        if toolkit and Arch(number) not in toolkit.arches:
            older = number < min(toolkit.arches).number
            fix = f"use {'an older' if older else 'a newer'} toolkit"
            yield Finding(
                "gpu", "warning", f"{name} is sm_{number}, which CUDA {toolkit.version} cannot build for", fix
            )
        else:
            yield Finding("gpu", "ok", f"{name} (sm_{number})")
