"""What `$(version)`, `$(git.…)` and `$(fetch.…)` stand for."""

import functools
import re
from collections.abc import Callable, Mapping

from gencuda.errors import ManifestError, Notice, Report, Text, suggest
from gencuda.fetch.fetches import SHORT_COMMIT, Fetches
from gencuda.resolve.evaluate import stamps
from gencuda.resolve.evaluate.lineage import Subproject
from gencuda.toolchain.machine import Machine

_VERSION_PARTS = ("major", "minor", "patch")


class Facts:
    def __init__(self, machine: Machine, fetches: Fetches, report: Report, versions: Mapping[str, str]) -> None:
        """`versions` replace those of the manifests in these folders."""
        self._versions = versions
        self._machine, self._fetches, self._report = machine, fetches, report
        self._ask_git = functools.cache(stamps.ask_git)

    def value(self, name: Text, here: Subproject, expand: Callable[[Subproject, Text], str]) -> str | None:
        """Returns None for any other name. `expand` gives a text its meaning in some manifest."""
        path, has_default, default = name.value.partition(":-")
        first, _, rest = path.partition(".")
        try:
            if first == "version" and rest in ("", *_VERSION_PARTS):
                return _version(name, here, rest, lambda at, text: self._versions.get(at.folder) or expand(at, text))
            if first == "git" and rest:
                return self._stamp(here.top, here.folder, Text(rest, name.position))
            if first == "fetch" and rest:
                source, _, question = rest.partition(".")
                folder = self._fetches.get(Text(source, name.position)).folder
                return self._stamp(folder, folder, Text(question, name.position)) if question else folder
        except stamps.NoAnswer as reason:
            if not has_default:
                hint = f"give it a default, as in $({path}:-unknown)"
                raise ManifestError(f"$({path}) has no value: {reason}", name.position, hint) from None
            if not reason.is_expected:
                self._report(Notice("warning", f"$({path}) takes its default: {reason}", name.position))
            return default
        return None

    def _stamp(self, top: str, folder: str, question: Text) -> str:
        if question.value not in stamps.QUESTIONS:
            message = f"unknown question '{question.value}' about a checkout"
            raise ManifestError(message, question.position, suggest(question.value, stamps.QUESTIONS))
        if (fetched := self._fetches.holding(folder)) and not fetched.is_override:  # It has no history.
            if not fetched.commit:
                raise stamps.NoAnswer(f"'{fetched.source.name}' does not come from git")
            return fetched.commit if question.value == "commit" else fetched.commit[:SHORT_COMMIT]
        return self._ask_git(self._machine, top, folder, question.value)


def _version(name: Text, here: Subproject, part: str, expand: Callable[[Subproject, Text], str]) -> str:
    for above in here.upwards():
        if (written := above.manifest.version) and written.position != name.position:
            version = expand(above, written)
            if not part:
                return version
            if not (found := re.match(r"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?", version)):
                raise stamps.NoAnswer(f"the version '{version}' does not start with a number")
            return found[1 + _VERSION_PARTS.index(part)] or "0"
    raise stamps.NoAnswer("neither this manifest nor one above it has a `version`")
