"""The folders that enclose a path."""

import os


def folders_above(path: str) -> list[str]:
    """Returns the path itself, then each folder above it up to the root."""
    folders = [path]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders
