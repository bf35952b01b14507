"""Rewrites OUTPUT.d so that Ninja can read it: `nvcc|gcc OUTPUT [ANOTHER_DEPFILE]`.

nvcc escapes only spaces, and lists any file that a `#line` names, so Ninja would rebuild for ever.
"""

import os

from gencuda.steps.depfile import read_gcc_depfile, read_nvcc_depfile, write_depfile


def main(arguments: list[str]) -> int:
    dialect, output, *others = arguments
    read = read_nvcc_depfile if dialect == "nvcc" else read_gcc_depfile
    listed = [path for depfile in (f"{output}.d", *others) if os.path.exists(depfile) for path in read(depfile)]
    write_depfile(output, list(filter(os.path.exists, listed)))
    return 0
