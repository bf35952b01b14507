"""The edges that compile sources: one per translation unit."""

from collections.abc import Iterable, Iterator

from gencuda.engine.settings import Kind
from gencuda.graph.edges import Edge
from gencuda.graph.paths import Paths
from gencuda.resolve.resolved import Source, Target
from gencuda.steps.generate import FILE_LIST
from gencuda.toolchain.commands import Argv, Rule
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.launchers import Launcher


def compile_edges(
    target: Target, sources: Iterable[Source], paths: Paths, launcher: Launcher | None, *, is_staged: bool = False
) -> Iterator[Edge]:
    lists = file_lists(target.visible, paths)
    # Order only: the depfile says which generated headers a source really reads.
    generated = paths.files(path for dep in target.visible if dep.generator for path in dep.artifacts)
    commands: dict[tuple[Compile, str], tuple[Rule, Argv]] = {}
    for path, built, settings, position, reads in sources:
        if (key := (settings, path[path.rfind(".") :])) not in commands:
            rule, flags = _command(*key, paths, launcher)
            in_stages = is_staged and rule.kind is Kind.NVCC and settings.form == "object"
            commands[key] = rule._replace(kind=Kind.NVCC_IN_STAGES) if in_stages else rule, flags
        rule, flags = commands[key]
        outputs, inputs = (paths.source(built, position),), (paths.source(path, position),)
        yield Edge(rule, outputs, inputs, flags, (), (*paths.files(reads), *lists), generated, settings.pool, position)


def file_lists(targets: Iterable[Target], paths: Paths) -> Argv:
    """Returns the lists of files of the generators among these targets."""
    return paths.files(f"{target.generator.out_dir}/{FILE_LIST}" for target in targets if target.generator)


def _command(settings: Compile, extension: str, paths: Paths, launcher: Launcher | None) -> tuple[Rule, Argv]:
    rule = settings.compiler.rule(settings, extension)
    if launcher and settings.form == "object" and settings.language in launcher.languages:
        rule = rule._replace(as_run=launcher.wrapped(rule.as_run))
    roots, system_roots = (
        [paths.include_root(root.value, root.position) for root in written]
        for written in (settings.include_roots, settings.system_include_roots)
    )
    flags = settings.compiler.flags(settings, extension, roots, system_roots)
    if first := settings.first_header:
        header = settings.header_wrapper or first.value
        header = paths.source(header, first.position) if header.startswith("/") else header
        flags = (*settings.compiler.header_flags(settings, header), *flags)
    return rule, paths.aliased(flags, is_relative=True)
