"""Gives a target's sources their precompiled headers: one for each set of settings, since it fits no other."""

import os
from collections import Counter
from dataclasses import replace

from gencuda.resolve.resolved import Source, Target
from gencuda.resolve.targets.outlines import Outline
from gencuda.toolchain.interface import Compile


def with_precompiled_headers(outline: Outline, target: Target) -> Target:
    changed: dict[Compile, tuple[Compile, tuple[str, ...]]] = {}
    compiles: list[Source] = []
    written = list(target.written)
    counts: Counter[str] = Counter()
    for settings in dict.fromkeys(source.settings for source in target.sources if not source.path.endswith(".ptx")):
        if not (header := settings.first_header) or not (forms := settings.compiler.header_compiles(settings)):
            continue
        counts[settings.language] += 1
        folder = f"{outline.object_folder}/__headers/{settings.language}-{counts[settings.language]}"
        wrapper = f"{folder}/first.h"
        # By a relative path, which is the same in every checkout.
        name = f'"{os.path.relpath(header.value, folder)}"' if os.path.isabs(header.value) else f"<{header.value}>"
        written.append((wrapper, f"#include {name}\n"))
        own = [Source(wrapper, wrapper + suffix, form, header.position) for suffix, form in forms.items()]
        compiles += own
        changed[settings] = replace(settings, header_wrapper=wrapper), tuple(item.object for item in own)
    if not changed:
        return target
    sources = (
        source._replace(settings=new[0], reads=new[1]) if (new := changed.get(source.settings)) else source
        for source in target.sources
    )
    return replace(target, sources=tuple(sources), precompiled=tuple(compiles), written=tuple(written))
