"""The choices that hold for a whole build, made from the flags, the environment and the root manifest."""

import importlib.util
import re
import shutil
from collections.abc import Iterable

from gencuda.actions.traces import FOCUS_VARIABLE
from gencuda.cache.settings import AUTO, LOCATION_VARIABLE, OFF, Settings, checked_location, is_bucket, parse_size
from gencuda.device.arch import parse_entry, words
from gencuda.device.names import DEMANGLER
from gencuda.engine.settings import BuildSettings
from gencuda.errors import ManifestError, Notice, Text, ToolError, UsageError, suggest
from gencuda.focus.patterns import END_THE_FOCUS, Pattern, split_patterns
from gencuda.manifest import values
from gencuda.manifest.blocks import Block, Texts
from gencuda.manifest.request import PIPELINES, Request
from gencuda.remote.settings import ADDRESS_VARIABLE, RECORDED_VARIABLES, checked_address, read_farm_settings
from gencuda.resolve.evaluate.arches import ArchRequest
from gencuda.resolve.evaluate.conditions import blocks_holding
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.resolved import Target
from gencuda.resolve.settings.merge import last
from gencuda.resolve.settings.profiles import BUILT_IN_PROFILES
from gencuda.toolchain.arches import KEYWORDS
from gencuda.toolchain.launchers import Launcher, find_launcher
from gencuda.toolchain.toolchain import Toolchain
from gencuda.toolchain.toolkit import Toolkit


def choose_profile(scope: Scope, subprojects: list[Subproject]) -> tuple[Scope, list[Block]]:
    """Returns the scope that knows the profile, and the profile's blocks."""
    parts = blocks_holding(scope, subprojects[0].manifest, "profiles")
    written = [(name.value, block) for part in parts for name, block in part.profiles.items()]
    names = {*BUILT_IN_PROFILES, *(name for name, _ in written)}
    profile = scope.profile if scope.profile in names else scope.profile.lower()
    if profile not in names:
        raise UsageError(f"unknown profile '{scope.profile}'", hint=suggest(scope.profile, names))
    # A subproject may test for a profile that it has when it is built alone.
    known = frozenset(names | {name.value for other in subprojects for name in other.manifest.profiles})
    blocks = [block for name, block in written if name == profile]
    return scope._replace(profile=profile, known_profiles=known), blocks


def choose_arches(scope: Scope, root: Block, request: Request) -> ArchRequest:
    getenv = scope.toolchain.machine.getenv

    def chosen(given: str | None, written: list[Texts]) -> Texts:
        return (Text(given),) if given else scope.texts(last(item or None for item in written) or ())

    blocks = blocks_holding(scope, root, "arches", "ptx")
    return ArchRequest(
        chosen(request.arches or getenv("CUDA_ARCHS") or _torch_arches(scope), [block.arches for block in blocks]),
        chosen(request.ptx or getenv("CUDA_PTX_ARCHS"), [block.ptx for block in blocks]),
    )


def _torch_arches(scope: Scope) -> str:
    if not scope.is_for_python or not (value := scope.toolchain.machine.getenv("TORCH_CUDA_ARCH_LIST")):
        return ""
    from gencuda.packages.python.torch import arches_of_torch_list

    arches = arches_of_torch_list(value)
    for word in (word for word in words([Text(arches)]) if word.value not in KEYWORDS):
        try:
            parse_entry(word, "a name such as Ampere")
        except ManifestError as error:
            raise UsageError(f"TORCH_CUDA_ARCH_LIST: {error.args[0]}", hint=error.notices[0].hint) from None
    return arches


def is_for_python(request: Request, subprojects: list[Subproject]) -> bool:
    """Decides from the text alone, since the answer bears on which blocks apply."""
    blocks = (block for subproject in subprojects for block in subproject.manifest.descendants())
    return request.for_python or any(
        block.module or any(package.name.value == "torch" for package in block.packages) for block in blocks
    )


def _choose_farm(scope: Scope, request: Request) -> tuple[bool, dict[str, str]]:
    """Returns whether there is one, and the recorded variables that describe it."""
    recorded = {name: value for name in RECORDED_VARIABLES if (value := scope.toolchain.machine.getenv(name))}
    try:
        checked_address(recorded.get(ADDRESS_VARIABLE, ""))  # It is recorded even where the flag wins.
        return bool(read_farm_settings(recorded, request.remote_flags)), recorded
    except ValueError as error:
        raise UsageError(str(error)) from None


def _need_extra(extra: str, module: str, what: str) -> None:
    if not importlib.util.find_spec(module):
        raise ToolError(f"{what} needs the package {module}", hint=f"install gencuda with its extra: gencuda[{extra}]")


def choose_pipeline(scope: Scope, root: Block, request: Request) -> str:
    is_wanted = request.for_python or _choose_farm(scope, request)[0]
    given, default = request.pipeline, "staged" if is_wanted and not request.launcher else "nvcc"
    written = Text(given) if given else last(block.pipeline for block in blocks_holding(scope, root, "pipeline"))
    return values.choice(scope.text(written), PIPELINES, "pipeline") if written else default


def choose_launcher(scope: Scope, given: str | None, pipeline: str, with_cuda: list[Toolchain]) -> Launcher | None:
    if not given or given == "none":
        return None
    launcher = find_launcher(scope.toolchain.machine, given)
    if pipeline == "staged":
        scope.report(Notice("note", "a launcher wraps whole nvcc commands, so the plain pipeline is used"))
    for objection in filter(None, [toolchain.objection_to(launcher) for toolchain in with_cuda]):
        scope.warn(f"{objection}, so CUDA sources are compiled without it", None)
        launcher = launcher._replace(languages=("cxx", "c"))
    return launcher


def choose_build_settings(scope: Scope, request: Request, work: str, *, is_staged: bool) -> BuildSettings:
    try:
        # Checked even where the flag wins, since the variable is recorded.
        variable = checked_location(scope.toolchain.machine.getenv(LOCATION_VARIABLE) or "", work)
        flag = request.cache if request.cache != AUTO else None
        cache = flag or variable
        memory = parse_size(request.memory, "--memory") if request.memory and request.memory != "auto" else 0
        if is_staged and cache != OFF:
            Settings(cache)  # A build reads these itself, but a slip is better told now.
    except ValueError as error:
        raise UsageError(str(error)) from None
    settings = BuildSettings(scope.toolchain.machine.compiler_variables(), memory=memory, pools=scope.pools)
    has_farm, variables = _choose_farm(scope, request)
    if is_staged:
        if has_farm:
            _need_extra("remote", "grpc", "a farm")
        if is_bucket(cache):
            _need_extra("bucket", "obstore", "a cache in a bucket")
        settings = settings._replace(remote_flags=request.remote_flags, remote_variables=variables)
        return settings._replace(cache=cache, cache_is_fixed=bool(flag))
    if has_farm or (flag and flag != OFF):
        hint = "add `pipeline: staged` to the manifest, and use no --launcher"
        scope.report(Notice("note", f"only the staged pipeline uses the {'farm' if has_farm else 'cache'}", hint=hint))
    return settings._replace(cache=OFF, cache_is_fixed=True, remote_flags={ADDRESS_VARIABLE: OFF})


def choose_focus(scope: Scope, request: Request, launcher: Launcher | None, with_cuda: list[Toolchain]) -> list[str]:
    patterns = split_patterns(request.focus or scope.toolchain.machine.getenv(FOCUS_VARIABLE) or "")
    objections = {
        "a wheel must hold every kernel": request.is_shipped,
        "an export must hold every kernel": request.export,
        "a launcher wraps whole nvcc commands": launcher,
        "clang cannot leave kernels out": any(toolchain.other_cuda_compiler for toolchain in with_cuda),
        "this build compiles no CUDA": not with_cuda,
        f"{DEMANGLER}, which comes with binutils, is not on PATH": patterns and not shutil.which(DEMANGLER),
    }
    if patterns and (objection := next(filter(objections.get, objections), None)):
        given = "--focus" if request.focus else FOCUS_VARIABLE
        raise UsageError(f"{given} cannot be used, because {objection}", hint=END_THE_FOCUS)
    for pattern in patterns:
        if not re.fullmatch(r"[\w$*?]+", Pattern(pattern).identifier):
            hint = "write KERNEL<PATTERN>, such as 'scale<float, *>'"
            raise UsageError(f"--focus '{pattern}' does not begin with a kernel's name", hint=hint)
    return patterns


def note_missing_speedups(scope: Scope, toolkit: Toolkit, targets: Iterable[Target]) -> None:
    settings = {source.settings for target in targets for source in target.sources}
    if not toolkit.has_split_compile and any(item.split_compile for item in settings):
        scope.report(Notice("note", f"split_compile has no effect: CUDA {toolkit.version} lacks it, and 12.1 has it"))
    if not toolkit.has_fast_compile and any(item.is_quick for item in settings):
        message = f"the quick profile optimises device code fully: CUDA {toolkit.version} lacks --Ofast-compile"
        scope.report(Notice("note", message, hint="CUDA 12.9 and later have it"))


def choose_pools(scope: Scope, root: Block) -> dict[str, int]:
    pools = {}
    for block in blocks_holding(scope, root, "pools"):
        for name, jobs in block.pools.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name.value) or name.value == "console":
                hint = "use letters, digits, '_' and '-'; 'console' is Ninja's own"
                raise ManifestError(f"'{name.value}' cannot be a pool's name", name.position, hint)
            pools[name.value] = int(values.positive(scope.text(jobs), "a pool's size", whole=True))
    return pools
