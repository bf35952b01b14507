"""Resolves how a target is run as a test."""

from gencuda.errors import ManifestError
from gencuda.manifest import values
from gencuda.manifest.blocks import TestRequest
from gencuda.resolve.delivery import Test
from gencuda.resolve.evaluate.scope import Scope
from gencuda.resolve.settings.merge import last
from gencuda.resolve.targets.outlines import Outline

_DEFAULT_TIMEOUT_SECONDS = 300.0


def resolve_tests(outline: Outline) -> tuple[Test, ...]:
    scope, tests = outline.scope, {}
    written = [test for test in last(block.test for block in outline.blocks) or () if scope.boolean(test.enabled)]
    for number, test in enumerate(written, 1):
        name = scope.text(test.name).value if test.name else str(number) if written[1:] else ""
        if name in tests:
            position = test.name.position if test.name else outline.declaration.position
            raise ManifestError(f"two tests of '{outline.declaration.name}' are named '{name}'", position)
        tests[name] = _test(scope, name, test)
    return tuple(tests.values())


def _test(scope: Scope, name: str, test: TestRequest) -> Test:
    for variable in test.env:
        if "=" in variable.value or not variable.value:
            raise ManifestError(f"'{variable.value}' cannot be an environment variable", variable.position)
    timeout = values.positive(scope.text(test.timeout), "timeout", whole=False) if test.timeout else None
    return Test(
        name=name,
        args=tuple(argument.value for argument in scope.arguments(test.args)),
        env={variable.value: scope.text(value).value for variable, value in test.env.items()},
        gpu=scope.boolean(test.gpu),
        timeout=timeout or _DEFAULT_TIMEOUT_SECONDS,
    )
