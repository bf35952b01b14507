"""`gencuda kernels` lists the built kernels, or shows the code of one."""

import difflib
import json
from argparse import Namespace
from collections import defaultdict

from gencuda.builddir.claim import check_folders
from gencuda.cli.output import report
from gencuda.commands import refresh
from gencuda.device.resources import Resources
from gencuda.errors import UsageError
from gencuda.focus.matching import nearest_names
from gencuda.focus.patterns import Pattern
from gencuda.manifest.request import Request
from gencuda.report.kernel_code import code_of, comparable
from gencuda.report.kernel_table import KernelRow, kernel_table

_TITLES = ("arch", "registers", "spill stores", "spill loads", "stack", "shared")
_MOST_LISTED = 12


def kernels(arguments: Namespace) -> int:
    check_folders(layout := refresh.find_layout(".", arguments.build_dir))
    project, _ = refresh.resolve_only(layout, Request(), report)
    rows = kernel_table(project, layout, "ptx" if arguments.ptx else "sass")
    if not rows and not arguments.sass:
        rows = kernel_table(project, layout, "ptx")
    rows = _chosen(rows, arguments)
    if arguments.sass or arguments.ptx or arguments.diff:
        programs = project.toolkit.programs if project.toolkit else ""
        texts = [_diff(row, programs) if arguments.diff else code_of(row.kernel, programs) for row in _of_one(rows)]
        if arguments.json:
            key = "diff" if arguments.diff else "code"
            print(json.dumps([_as_json(row) | {key: text} for row, text in zip(rows, texts, strict=True)], indent=2))
        else:
            titles = (f"// {row.signature}, for {row.kernel.image.name}, from {row.origin}\n" for row in rows)
            print(*map(str.__add__, titles, texts), sep="\n", end="")
    else:
        print(json.dumps(list(map(_as_json, rows)), indent=2) if arguments.json else _as_text(rows))
    return 0


def _chosen(rows: list[KernelRow], arguments: Namespace) -> list[KernelRow]:
    what = "PTX" if arguments.ptx else "machine code" if arguments.sass else "kernel"
    if not rows:
        hint = "run `gencuda build`" + (
            ", with `--ptx` set to the arches that you want to see" if arguments.ptx else ""
        )
        raise UsageError(f"no {what} has been built", hint=hint)
    if arguments.arch:
        built = dict.fromkeys(str(row.arch) for row in rows)
        if (arch := arguments.arch.rpartition("_")[2].replace(".", "")) not in built:
            raise UsageError(f"no {what} has been built for arch {arch}", hint=f"there is some for {', '.join(built)}")
        rows = [row for row in rows if str(row.arch) == arch]
    if not arguments.pattern:
        return rows
    # A whole signature or symbol tells overloads apart. So does a whole name that holds a `*`.
    exact = [row for row in rows if arguments.pattern in (row.name, row.signature, row.kernel.symbol)]
    pattern = Pattern(arguments.pattern)
    if not (chosen := exact or [row for row in rows if pattern.matches(row.name)]):
        hint = nearest_names(pattern, (row.name for row in rows))
        raise UsageError(f"'{arguments.pattern}' matches no kernel that has been built", hint=hint)
    return chosen


def _of_one(rows: list[KernelRow]) -> list[KernelRow]:
    if (names := list(dict.fromkeys(row.signature for row in rows)))[1:]:
        listed = "".join(f"\n  {name}" for name in names[:_MOST_LISTED]) + ("\n  ..." if names[_MOST_LISTED:] else "")
        raise UsageError(
            f"code is shown for one kernel, and there are {len(names)}", hint=f"name one of these:{listed}"
        )
    if any(row.state == "left out" for row in rows):
        raise UsageError(f"the focus left {rows[0].name} out of this build", hint="add it with another --focus")
    return rows


def _diff(row: KernelRow, programs: str) -> str:
    if not row.earlier:
        return "// It has not changed since the build before.\n" if row.state == "same" else f"// It is {row.state}.\n"
    before, now = (comparable(code_of(kernel, programs)) for kernel in (row.earlier, row.kernel))
    lines = difflib.unified_diff(before, now, "the build before", "now", lineterm="")
    return "".join(f"{line}\n" for line in lines) or "// Its instructions have not changed.\n"


def _figures(resources: Resources | None) -> dict[str, int | None]:
    return resources._asdict() if resources else dict.fromkeys(Resources._fields)


def _as_json(row: KernelRow) -> dict[str, object]:
    names = {"name": row.name, "signature": row.signature, "symbol": row.kernel.symbol}
    places = {"target": row.target, "source": row.origin, "arch": str(row.arch)}
    before = row.earlier and _figures(row.earlier.resources)
    return {**names, **places, **_figures(row.resources), "state": row.state, "before": before}


def _cells(row: KernelRow) -> list[str]:
    cells, earlier = [row.kernel.image.name], _figures(row.earlier and row.earlier.resources)
    for name, now in _figures(row.resources).items():
        was = earlier[name]
        change = f" ({now - was:+})" if now is not None and was is not None and now != was else ""
        cells.append(f"{now}{change}" if now is not None else "?" if row.resources else "-")
    return cells


def _as_text(rows: list[KernelRow]) -> str:
    table = [list(_TITLES), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    titles, *figures = ("  ".join(map(str.rjust, cells, widths)) for cells in table)
    overloads = defaultdict(set)
    for row in rows:
        overloads[row.name].add(row.signature)
    lines = [f"  {titles}"]
    previous = None
    for row, text in zip(rows, figures, strict=True):
        if (kernel := (row.signature, row.target, row.origin)) != previous:
            lines.append(f"{row.signature if len(overloads[row.name]) > 1 else row.name}  in {row.origin}")
        lines.append(f"  {text}" if row.state == "same" else f"  {text}  {row.state}")
        previous = kernel
    return "\n".join(lines)
