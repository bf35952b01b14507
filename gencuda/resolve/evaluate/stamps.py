"""Asks git for the `$(git.…)` stamps, and watches the files that hold the answers."""

import os
import re

from gencuda.disk.layout import is_within
from gencuda.fetch.git import run_git
from gencuda.toolchain.machine import Machine

QUESTIONS = {
    "commit": ("rev-parse", "HEAD"),
    "describe": ("describe", "--tags", "--always"),
    "version": ("describe", "--tags", "--long", "--match=[0-9]*.*", "--match=v[0-9]*"),
}


class NoAnswer(Exception):
    def __init__(self, reason: str, *, is_expected: bool = True) -> None:
        super().__init__(reason)
        self.is_expected = is_expected
        """Otherwise there is a checkout, and a default would hide a fault."""


def ask_git(machine: Machine, top: str, folder: str, question: str) -> str:
    """About the checkout that holds `folder`, which is a manifest's in the project at `top`."""
    checkout = folder
    while not os.path.exists(f"{checkout}/.git"):
        if checkout == "/":
            raise NoAnswer("this is not a git checkout")
        machine.watcher.file(f"{checkout}/.git")
        checkout = os.path.dirname(checkout)
    if not (git := machine.which("git")):
        raise NoAnswer("git is not installed", is_expected=False)
    _watch(machine, git, folder, with_tags=question != "commit")
    if not run_git(git, folder, "rev-parse", "--verify", "--quiet", "HEAD")[0]:
        raise NoAnswer("the checkout has no commit yet")
    # An unpacked release may lie in some other project's checkout, whose commit says nothing of it.
    if not is_within(checkout, top) and run_git(git, top, "cat-file", "-e", "HEAD:./")[0] is None:
        raise NoAnswer(f"the checkout at {checkout} has not committed this project")
    answer = _require(git, folder, *QUESTIONS[question])
    if question != "version":
        return answer
    tag, distance, _ = answer.rsplit("-", 2)
    # A candidate that became the release has both tags, and git may name either.
    beside = _require(
        git, folder, "tag", "--sort=-version:refname", "--points-at", f"refs/tags/{tag}^{{commit}}"
    ).split()
    release = next((name for name in beside if re.fullmatch(r"v?[0-9]+(\.[0-9]+)+", name)), tag)
    return _version_from(release.removeprefix("v"), distance)


def _version_from(tag: str, distance: str) -> str:
    """Returns the tag's version, or for a later commit a development version that sorts before the next tag."""
    if distance == "0":
        return tag
    tag = tag.partition("+")[0]  # The label described that commit's build.
    if re.search(r"dev[0-9]*$", tag):
        return re.sub(r"[0-9]*$", lambda found: str(int(found[0] or 0) + int(distance)), tag, count=1)
    return re.sub(r"[0-9]+(?=[^0-9]*$)", lambda found: str(int(found[0]) + 1), tag) + f".dev{distance}"


def _require(git: str, folder: str, *arguments: str) -> str:
    output, complaint = run_git(git, folder, *arguments)
    if output is None:
        raise NoAnswer(f"git says: {complaint}", is_expected=False)
    return output


def _watch(machine: Machine, git: str, folder: str, *, with_tags: bool) -> None:
    """Before asking, so that a commit made meanwhile is noticed. git knows where a worktree keeps each file."""
    branch = run_git(git, folder, "symbolic-ref", "--quiet", "HEAD")[0] or "HEAD"
    names = ("HEAD", "packed-refs", "shallow", "reftable/tables.list", branch, "refs/tags")
    found = _require(git, folder, "rev-parse", *(word for name in names for word in ("--git-path", name)))
    *fixed, tags = (os.path.normpath(os.path.join(folder, path)) for path in found.split("\n"))
    watcher = machine.watcher
    watcher.files(fixed)
    for below, _, files in os.walk(tags) if with_tags else ():
        watcher.listing(below)
        for name in files:
            watcher.file(f"{below}/{name}")
