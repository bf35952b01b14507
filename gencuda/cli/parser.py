"""The commands, their flags and their help."""

import argparse
from collections.abc import Callable, Sequence

from gencuda import __version__
from gencuda.manifest.request import CUDA_MODES, PIPELINES


def _jobs(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def _name_and_path(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not name or not path:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=PATH")
    return name, path


def _add_compilers(add: Callable[..., object]) -> None:
    add("--nvcc", metavar="PATH", help="the nvcc of the toolkit to use")
    add("--cuda-compiler", metavar="nvcc|clang|PATH", help="what compiles CUDA sources; nvcc by default")
    add("--host-compiler", metavar="PATH", help="the C++ compiler, for nvcc too")


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _add_under(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--under", metavar="COMMAND", help="put ncu, compute-sanitizer or the like before the program")


def _add_test_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("targets", metavar="TEST", nargs="*", help="TARGET or TARGET[NAME], with * and ?; every test, by default")
    add("-L", "--label", dest="labels", metavar="LABEL", action="append", default=[], help="only tests with this label")
    add("--exclude-label", dest="without_labels", metavar="LABEL", action="append", default=[], help="none with this")
    add("--failed", action="store_true", help="only the tests that failed when they last ran")
    add("--list", action="store_true", help="name the tests, and run none")
    add("--repeat", metavar="N", type=_jobs, default=1, help="run them N times")
    add("--junit", metavar="FILE", help="also write the results as JUnit XML")
    _add_under(parser)


def _add_kernels_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pattern", metavar="PATTERN", nargs="?", help="a glob over names; every kernel, by default")
    parser.add_argument("--arch", metavar="A", help="only this arch")
    code = parser.add_mutually_exclusive_group()
    code.add_argument("--sass", action="store_true", help="print one kernel's machine code")
    code.add_argument("--ptx", action="store_true", help="print one kernel's PTX")
    parser.add_argument("--diff", action="store_true", help="print how the last build changed one kernel's code")
    parser.add_argument("-B", dest="build_dir", metavar="BUILD", help="read this build folder")
    _add_json(parser)


def _add_configure_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-B", dest="build_dir", metavar="BUILD", help="keep the whole build in this folder")
    group = parser.add_argument_group("configuration")
    add = group.add_argument
    add("--arches", metavar="A", help="auto, native, major, all, all-major, or a list such as 80,90a")
    add("--ptx", metavar="P", help="forward, none, or a list")
    add("--strict-arches", action="store_true", help="fail on an arch that the toolkit lacks")
    add("--profile", metavar="NAME", help="release (the default), debug, profile, quick, or one of the manifest's")
    add("-D", dest="options", metavar="OPTION=VALUE", action="append", default=[], help="set an option")
    add("--cuda", choices=CUDA_MODES, type=str.lower, help="without nvcc, auto (the default) builds from stubs")
    _add_compilers(add)
    add("--launcher", metavar="COMMAND", help="run compiles through this, such as ccache or sccache; or none")
    add("--sanitize", metavar="LIST", help="host sanitizers, such as address,undefined; or none")
    add("--pipeline", choices=PIPELINES, type=str.lower, help="one nvcc per source (the default), or nvcc's stages")
    add("--cache", metavar="DIR|URL|off", help="the staged pipeline's cache; ~/.cache/gencuda by default")
    _add_farm(add)
    add("--memory", metavar="SIZE", help="keep the running tools within this, such as 8G; or auto, the default")
    add("--focus", metavar="KERNEL<PATTERN>", action="append", help="compile only these instantiations; or none")
    add("--offline", action="store_true", help="fetch nothing: use only the sources that are in the cache")
    local_copy = "use this folder for a fetched source"
    add("--override", metavar="NAME=PATH", action="append", default=[], type=_name_and_path, help=local_copy)


def _add_farm(add: Callable[..., object]) -> None:
    add("--remote", metavar="URL|off", help="run the heavy stages on this farm, such as grpc://HOST:PORT")
    add("--remote-jobs", metavar="N", help="keep N stages there at once, 64 by default; 0 uses only its cache")
    add("--remote-platform", metavar="NAME=VALUE,...", help="the properties that its workers must have")


def _add_build_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-j", dest="jobs", metavar="N", type=_jobs, help="run N jobs at once")
    parser.add_argument("-k", dest="keep_going", action="store_true", help="keep building after a failure")
    parser.add_argument("-v", dest="verbose", action="store_true", help="show each command")
    _add_configure_flags(parser)


def _add_jit_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+", help="PTX, cubin or fatbin")
    add("-o", dest="output", metavar="OUT", required=True, help="the cubin to write")
    add("--target", metavar="ARCH", help="this machine's GPU, by default")
    add("--max-registers", metavar="N", type=int, help="per thread")
    add("--threads-per-block", metavar="N", type=int, help="limit registers so that such a block can launch")
    add("--optimization-level", metavar="N", type=int, help="0 to 4")
    add("--cache-mode", metavar="MODE", help="none, cg (loads skip L1) or ca")
    add("--debug-info", action="store_true", help="as nvcc -G")
    add("--line-info", action="store_true", help="as nvcc -lineinfo")
    add("--verbose", action="store_true", help="print the linker's log")
    refused = "refused, with the reason: the driver's linker cannot take it"
    add("--fallback", metavar="STRATEGY", help=refused)
    add("--fast-compile", action="store_true", help=refused)
    add("--global-symbols", metavar="LIST", help=refused)


def _add_directory(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-C", dest="directory", metavar="DIR", default=argparse.SUPPRESS, help="change to DIR first")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gencuda",
        description="Build CUDA projects from a YAML manifest, with Ninja.",
        epilog="example: gencuda configure && ninja",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gencuda {__version__}")
    _add_directory(parser)
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        sub = commands.add_parser(
            name, help=summary, description=description, epilog=f"example: gencuda {name} {example}", allow_abbrev=False
        )
        _add_directory(sub)
        return sub

    sub = command("configure", "write build.ninja afresh", "--arches 80,90 && ninja")
    sub.add_argument("folder", metavar="DIR", nargs="?", default=".", help="the folder of gencuda.yaml")
    _add_configure_flags(sub)

    sub = command("build", "build, configuring first if need be", "kernels --profile debug")
    sub.add_argument("targets", metavar="TARGET", nargs="*", help="everything, by default")
    _add_build_flags(sub)

    sub = command("run", "build an executable and run it", "saxpy -- 1000000")
    sub.add_argument("target", metavar="TARGET", nargs="?", help="may be left out if there is only one")
    _add_under(sub)
    _add_build_flags(sub)

    sub = command("test", "build the tests and run them", "--junit results.xml")
    _add_test_flags(sub)
    _add_build_flags(sub)

    sub = command("install", "build and install targets that say so", "--prefix ~/.local")
    sub.add_argument("--prefix", metavar="P", required=True, help="where to install; DESTDIR goes in front")
    _add_build_flags(sub)

    sub = command("export", "build libraries and tell Cargo how to link them", "cargo kernels")
    sub.add_argument("format", choices=["cargo"])
    sub.add_argument("libraries", metavar="TARGET", nargs="+", help="a static or shared library")
    _add_configure_flags(sub)

    sub = command("fetch", "download the fetched sources, or move their pins", "--update cutlass")
    sub.add_argument("names", metavar="NAME", nargs="*", help="all that the build uses, by default")
    sub.add_argument("--update", action="store_true", help="pin each rev to the commit that it names now")
    _add_configure_flags(sub)

    sub = command("inspect", "say which GPUs a built file runs on", "libk.so --require 80,90,120")
    sub.add_argument(
        "file", metavar="FILE", help="an object, archive, library, executable, fatbin, cubin, PTX or wheel"
    )
    sub.add_argument(
        "--require", metavar="A", action="append", default=[], help="exit 1 unless it runs on all of these"
    )
    _add_json(sub)

    _add_kernels_flags(command("kernels", "list the built kernels, or show one's code", "'scale<float>' --sass"))

    _add_jit_flags(command("jit-link", "link device code with the driver", "a.ptx b.ptx -o k.cubin"))

    sub = command("describe", "show the targets, or where a target's settings come from", "kernels")
    sub.add_argument("target", metavar="TARGET", nargs="?", help="the whole project, by default")
    _add_json(sub)
    _add_configure_flags(sub)

    sub = command("explain", "say what the next build would do, and why", "kernels")
    sub.add_argument("targets", metavar="TARGET", nargs="*", help="a target or a built file; everything, by default")
    _add_configure_flags(sub)

    sub = command("report", "write an HTML page about the last build", "-o report.html")
    sub.add_argument("-o", dest="output", metavar="FILE", help="report.html in the build folder, by default")
    _add_configure_flags(sub)

    sub = command("init", "start a project, or write a manifest for existing sources", "my-kernels")
    sub.add_argument("folder", metavar="DIR", nargs="?", default=".", help="this folder, by default")

    sub.add_argument("--template", choices=["torch", "nanobind"], help="start a Python package with an extension")

    sub = command("import", "write a manifest for a CMake project, and check it", "cmake . -- -DWITH_CUDA=ON")
    sub.add_argument("format", choices=["cmake"])
    sub.add_argument(
        "folder", metavar="DIR", nargs="?", default=".", help="that of CMakeLists.txt; arguments for CMake follow --"
    )
    sub.add_argument("--check", action="store_true", help="write nothing: compare the manifest as it stands with CMake")

    sub = command("doctor", "check this machine's toolkits, compiler, Ninja and GPUs", "--json")
    _add_compilers(sub.add_argument)
    _add_farm(sub.add_argument)
    _add_json(sub)

    sub = command("cache", "show or empty the cache on this machine", "stats")
    sub.add_argument("action", choices=["stats", "clear"])
    sub.add_argument("--cache", metavar="DIR|URL", help="that of the build here, by default")
    sub.add_argument("-B", dest="build_dir", metavar="BUILD", help="use the cache of this build folder")
    _add_json(sub)

    command("schema", "print the manifest's JSON Schema, for editors", "> gencuda.schema.json")

    # For build.ninja alone, so it has no help.
    commands.add_parser("regenerate")
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser, words = _parser(), list(argv)
    divider = words.index("--") if "--" in words else len(words)
    arguments, unknown = parser.parse_known_args(words[:divider])
    if unknown:
        hint = "; arguments for CMake go after --" if arguments.command == "import" else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    arguments.program_arguments = words[divider + 1 :]
    if arguments.program_arguments and arguments.command not in ("run", "test", "import"):
        parser.error("only `run`, `test` and `import` take arguments after --")
    return arguments
