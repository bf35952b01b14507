"""Writes the depfile that nvcc would have written."""

import os

from gencuda.launcher.arguments import CompileCommand
from gencuda.staged.stages.header_list import read_header_list


def write_nvcc_depfile(wanted: CompileCommand, header_list: str) -> None:
    options = wanted.options
    if "-MD" not in options and "-MMD" not in options:
        return
    paths = dict.fromkeys((wanted.source, *read_header_list(header_list, with_system="-MD" in options)))
    source, *headers = (path.replace(" ", "\\ ") for path in paths)
    text = " \\\n    ".join([f"{options.get('-MT', wanted.output)} : {source}", *headers]) + "\n"
    if "-MP" in options:
        text += "".join(f"\n{header}:\n" for header in headers)
    with open(options.get("-MF", f"{os.path.splitext(wanted.output)[0]}.d"), "wb") as file:
        file.write(os.fsencode(text))
