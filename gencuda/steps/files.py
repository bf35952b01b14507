"""Small file operations that the steps and the rest of gencuda share."""

import os


def signature(path: str) -> str:
    """Changes when the file does, even if its time goes backwards; empty if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size}-{status.st_mtime_ns}"


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def remove(path: str) -> None:
    try:  # noqa: SIM105 (contextlib takes longer to import than most stages take to skip)
        os.remove(path)
    except FileNotFoundError:
        pass
