"""Works out which libraries a link read, and where it looked for them first."""

import os
from collections.abc import Sequence

from gencuda.actions.tracer import Tracer
from gencuda.disk.files import read
from gencuda.inputs.compilers import Compilers

_CHOOSING_THE_LINKER = ("-B", "--sysroot=", "-fuse-ld=", "--ld-path=", "--target=", "--gcc-toolchain=", "-m32", "-m64")
SEARCHED_BY_LD_ALONE = (f"/usr/local/lib/{os.uname().machine}-linux-gnu", "/usr/local/lib64", "/usr/local/lib")


def trace_link(tracer: Tracer, compilers: Compilers, command: Sequence[str], depfile: str | None) -> None:
    """`depfile` is None for a linker that cannot list what it read."""
    driver = [command[0], *(word for word in command if word.startswith(_CHOOSING_THE_LINKER) and word != "-B")]
    answer = compilers.ask(*driver, "-print-search-dirs").partition("libraries: =")[2].partition("\n")[0]
    own_folders = [folder.rstrip("/") for folder in answer.split(":") if folder]
    words = [part for word in command for part in (word.split(",") if word.startswith("-Wl,") else [word])]
    words = [word for word in words if word not in ("-Wl", "-Xlinker")]
    names = _values(words, "-l", "--library")
    listed = tracer.existing(_listed(depfile) if depfile else [])
    for path in listed:
        tracer.read(path)
        folder, _, file = path.rpartition("/")
        if folder in own_folders and file.startswith("lib") and file.endswith((".so", ".a")):
            names.append(file[3:].rpartition(".")[0])  # The compiler adds some, such as stdc++.
    folders, was_read = [*_values(words, "-L", "--library-path"), *own_folders, *SEARCHED_BY_LD_ALONE], set(listed)
    for name in dict.fromkeys(names):
        files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
        for folder in folders:
            found = [path for file in files if (path := tracer.look_up(folder, file))]
            for path in found if not depfile else ():
                tracer.read(path)
            # Under -static only an archive ends the search.
            if any(path.endswith(".a") or path in was_read for path in found):
                break


def _values(words: list[str], short: str, long: str) -> list[str]:
    pairs = zip(words, [*words[1:], ""], strict=True)
    given = (
        following if word in (short, long) else word for word, following in pairs if word.startswith((short, long))
    )
    return [value.removeprefix(f"{long}=").removeprefix(short) for value in given]


def _listed(depfile: str) -> list[str]:
    """A linker writes one name a line. GNU ld escapes nothing, and lld escapes as make does."""
    lines = os.fsdecode(read(depfile)).partition("\n\n")[0].split("\n")[1:]
    names = dict.fromkeys(line.removesuffix(" \\").strip() for line in lines)
    return [
        name if os.path.exists(name) else name.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$")
        for name in filter(None, names)
    ]
