"""The folders that enclose a path."""

import os


def folders_above(path: str) -> list[str]:
    """The path itself comes first, and the root last."""
    folders = [path]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders
