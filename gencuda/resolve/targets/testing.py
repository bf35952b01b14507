"""Resolves how a target is run as a test."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from gencuda.errors import ManifestError, Text, suggest
from gencuda.manifest import values
from gencuda.manifest.blocks import TestRequest, Texts
from gencuda.resolve.delivery import ALL_GPUS, Test
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.resolved import Target
from gencuda.resolve.settings.merge import last
from gencuda.resolve.targets.built_paths import scope_with_built_paths
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.resolve.targets.outlines import Outline

_DEFAULT_TIMEOUT_SECONDS = 300.0
_USUAL_SKIP_STATUS = Text("77")
_OF_GOOGLETEST = re.compile(r"(?i)(\b|lib|-l)g(test|mock)")


def resolve_tests(outline: Outline, target: Target, targets: Mapping[str, Target]) -> tuple[Test, ...]:
    written = [
        test for test in last(block.test for block in outline.blocks) or () if outline.scope.boolean(test.enabled)
    ]
    if not written:
        return ()
    scope, tests = scope_with_built_paths(outline, target, targets), {}
    for number, test in enumerate(written, 1):
        for defaults in filter(None, (above.manifest.test_defaults for above in scope.here.upwards())):
            test = defaults._replace(
                **{key: own for key, own in test._asdict().items() if own != TestRequest._field_defaults[key]}
            )
        name = scope.text(test.name).value if test.name else str(number) if written[1:] else ""
        if name in tests:
            position = test.name.position if test.name else outline.declaration.position
            raise ManifestError(f"two tests of '{outline.declaration.name}' are named '{name}'", position)
        tests[name] = _test(outline, scope, target, name, test)
    return tuple(tests.values())


def _test(outline: Outline, scope: Scope, target: Target, name: str, test: TestRequest) -> Test:
    for variable in test.env:
        if "=" in variable.value or not variable.value:
            raise ManifestError(f"'{variable.value}' cannot be an environment variable", variable.position)
    command = [word.value for word in scope.arguments(test.command)]
    if not command and not target.kind.is_program:
        raise ManifestError(f"'{target.name}' is no executable, so its tests need a `command`", target.position)
    if command and "/" in command[0]:
        command[0] = os.path.join(scope.folder, command[0])
    beside = os.path.dirname(target.artifacts[0]) if target.kind.is_program else outline.build_folder
    timeout = values.positive(scope.text(test.timeout), "timeout", whole=False) if test.timeout else None
    gpus, skip = scope.text(test.gpus) if test.gpus else None, scope.text(test.skip_status or _USUAL_SKIP_STATUS)
    is_plain = not (command or test.matches or test.must_not_match or test.fails)
    uses_cuda = any(part.wants_cuda for part in dependencies_first([target], lambda part: part.deps))
    return Test(
        name=name,
        command=tuple(command),
        args=tuple(argument.value for argument in scope.arguments(test.args)),
        env={variable.value: scope.text(value).value for variable, value in test.env.items()},
        folder=scope.path(test.folder).value if test.folder else beside,
        timeout=timeout or _DEFAULT_TIMEOUT_SECONDS,
        labels=_plain(scope, test.labels),
        gpu=scope.boolean(test.gpu),
        gpus=0 if not gpus else ALL_GPUS if gpus.value == "all" else int(values.positive(gpus, "gpus", whole=True)),
        may_use_a_gpu=bool(gpus) or scope.boolean(test.gpu, default=uses_cuda or bool(command)),
        alone=scope.boolean(test.alone),
        locks=_plain(scope, test.locks),
        after=_plain(scope, test.after),
        needs=_plain(scope, test.needs),
        cleans_up=scope.boolean(test.cleans_up),
        is_disabled=scope.boolean(test.disabled),
        is_googletest=scope.boolean(test.googletest) if test.googletest else is_plain and _uses_googletest(target),
        fails=scope.boolean(test.fails),
        ignores_status=scope.boolean(test.ignore_status),
        skip_status=None if skip.value == "none" else int(values.positive(skip, "skip_status", whole=True)),
        matches=_patterns(scope, test.matches),
        must_not_match=_patterns(scope, test.must_not_match),
        skip_matches=_patterns(scope, test.skip_matches),
    )


def _plain(scope: Scope, texts: Texts) -> tuple[str, ...]:
    return tuple(text.value for text in scope.texts(texts))


def _patterns(scope: Scope, written: Texts) -> tuple[str, ...]:
    for pattern in scope.texts(written):
        try:
            re.compile(pattern.value)
        except re.error as error:
            raise ManifestError(f"this is not a regular expression: {error}", pattern.position) from None
    return _plain(scope, written)


def _uses_googletest(target: Target) -> bool:
    parts = list(dependencies_first([target], lambda part: part.deps))
    names = [os.path.basename(source.path) for part in parts for source in part.sources]
    libraries = (library for part in parts if part.link for library in part.link.libraries)
    names += (os.path.basename(word) for library in libraries for word in (library.file, *library.arguments))
    return any(map(_OF_GOOGLETEST.match, names))


def with_full_titles(targets: Mapping[str, Target]) -> list[Target]:
    """Returns the targets whose tests name other tests, with each such name spelled as `gencuda test` shows it."""
    titles = {f"{target.label}[{test.name}]" for target in targets.values() for test in target.tests}
    titles |= {target.label for target in targets.values() if target.tests}

    def spelled(target: Target, names: tuple[str, ...]) -> tuple[str, ...]:
        full = []
        for name in names:
            forms = (f"{target.label}[{name}]", name, target.label.removesuffix(target.name) + name)
            if not (title := next((form for form in forms if form in titles), None)):
                message = f"a test of '{target.label}' waits for '{name}', which is no test"
                raise ManifestError(message, target.position, suggest(name, titles))
            full.append(title)
        return tuple(full)

    return [
        replace(
            target,
            tests=tuple(
                test._replace(after=spelled(target, test.after), needs=spelled(target, test.needs))
                for test in target.tests
            ),
        )
        for target in targets.values()
        if any(test.after or test.needs for test in target.tests)
    ]
