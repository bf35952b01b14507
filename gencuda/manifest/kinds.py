"""The kinds of target that `type` can name. All other code asks this table, and never compares names."""

from enum import Enum, auto
from typing import NamedTuple


class Makes(Enum):
    PROGRAM = auto()
    SHARED_OBJECT = auto()
    ARCHIVE = auto()
    OBJECTS = auto()
    NOTHING = auto()
    COMMAND_OUTPUT = auto()
    VIRTUAL_CODE = auto()
    """A file for each arch, which the driver has yet to compile."""
    MACHINE_CODE = auto()
    FATBIN = auto()
    OPTIX_IR = auto()


class Kind(NamedTuple):
    name: str
    makes: Makes
    keys: frozenset[str]
    """Those that it takes, of the keys that not every kind does."""
    is_usable: bool = False
    """Dependents compile and link against it. Otherwise depending on it only builds it."""
    folder: str = ""
    file_name: str = ""
    """`{}` is the target's name. For device code this is a suffix, and `{}` the arch."""

    @property
    def is_program(self) -> bool:
        return self.makes is Makes.PROGRAM

    @property
    def is_python_extension(self) -> bool:
        return "module" in self.keys

    @property
    def is_linked(self) -> bool:
        return self.makes in (Makes.PROGRAM, Makes.SHARED_OBJECT)

    @property
    def is_shared_library(self) -> bool:
        return self.makes is Makes.SHARED_OBJECT and self.is_usable

    @property
    def is_library(self) -> bool:
        return self.makes is Makes.ARCHIVE or self.is_shared_library

    @property
    def is_device_code(self) -> bool:
        return self.makes in (Makes.VIRTUAL_CODE, Makes.MACHINE_CODE, Makes.FATBIN, Makes.OPTIX_IR)


_SOURCES = frozenset({"sources", "exclude"})
_DEVICE = _SOURCES | {"output"}
_COMPILED = _DEVICE | {"embed", "stubs"}
_SHIPPED = _COMPILED | {"data", "install"}
_LIBRARY = _SHIPPED | {"install_headers"}
_EXTENSION = _SHIPPED - {"output", "install"} | {"module", "abi3"}
_GENERATED = frozenset({"command", "inputs", "outputs", "depfile", "always", "template", "values", "replace", "text"})

KINDS = {
    kind.name: kind
    for kind in (
        Kind("executable", Makes.PROGRAM, _SHIPPED | {"test"}, False, "bin", "{}"),
        Kind(
            "shared_library", Makes.SHARED_OBJECT, _LIBRARY | {"soversion", "library_version"}, True, "lib", "lib{}.so"
        ),
        Kind("module", Makes.SHARED_OBJECT, _SHIPPED, False, "lib", "{}.so"),
        Kind("python_extension", Makes.SHARED_OBJECT, _EXTENSION, False, "python"),
        Kind("static_library", Makes.ARCHIVE, _LIBRARY | {"device_link", "whole_archive"}, True, "lib", "lib{}.a"),
        Kind("objects", Makes.OBJECTS, _COMPILED, True),
        Kind("headers", Makes.NOTHING, _SOURCES | {"install", "install_headers", "test"}, True),
        Kind("generated", Makes.COMMAND_OUTPUT, _GENERATED, True),
        Kind("ptx", Makes.VIRTUAL_CODE, _DEVICE, False, "device", "compute_{}.ptx"),
        Kind("cubin", Makes.MACHINE_CODE, _DEVICE, False, "device", "sm_{}.cubin"),
        Kind("fatbin", Makes.FATBIN, _DEVICE, False, "device", "fatbin"),
        Kind("optixir", Makes.OPTIX_IR, _DEVICE, False, "device", "optixir"),
    )
}
DEFAULT_KIND = KINDS["executable"]
STATIC_LIBRARY = KINDS["static_library"]
KIND_BY_CMAKE_TYPE = {
    "EXECUTABLE": DEFAULT_KIND,
    "STATIC_LIBRARY": STATIC_LIBRARY,
    "SHARED_LIBRARY": KINDS["shared_library"],
    "MODULE_LIBRARY": KINDS["module"],
    "OBJECT_LIBRARY": KINDS["objects"],
    "INTERFACE_LIBRARY": KINDS["headers"],
}
GENERATED = KINDS["generated"]
RESTRICTED_KEYS = frozenset(key for kind in KINDS.values() for key in kind.keys)
