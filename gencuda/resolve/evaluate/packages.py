"""Gives an entry of `packages` its meaning, and looks for it."""

from gencuda.errors import ManifestError
from gencuda.manifest import values
from gencuda.manifest.blocks import PACKAGE_TOOLS, PackageRequest
from gencuda.manifest.versions import in_range
from gencuda.packages.provider import Missing, Package, Query
from gencuda.resolve.evaluate.scope import Scope


def find_requested(scope: Scope, request: PackageRequest) -> Package | Missing:
    via = values.choice(scope.text(request.via), PACKAGE_TOOLS, "via") if request.via else ""
    components, targets = (
        tuple(text.value for text in scope.texts(part)) for part in (request.components, request.targets)
    )
    if components or targets:
        if request.via and via != "cmake":
            raise ManifestError("only a CMake package has 'components' and 'targets'", request.via.position)
        via = "cmake"
    name, stable = scope.text(request.name).value, scope.text(request.stable).value if request.stable else ""
    if (key := request.stable or request.half_operators) and (name != "torch" or via):
        raise ManifestError("only the Python package torch has 'stable' and 'half_operators'", key.position)
    query = Query(name, via, components, targets, stable, scope.boolean(request.half_operators), scope.is_for_python)
    package = scope.find_package(scope.toolchain, query._replace(is_debug=scope.profile == "debug"))
    if isinstance(package, Package) and request.version:
        wanted = scope.text(request.version)
        if not in_range(package.version, wanted):
            problem = f"is version {package.version or 'unknown'}, not {wanted.value}"
            return Missing("the first one found is used, so put one in that range first on the search path", problem)
    return package
