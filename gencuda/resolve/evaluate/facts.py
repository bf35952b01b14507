"""What `$(version)`, `$(git.…)` and `$(fetch.…)` stand for."""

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
        self._stamps: dict[tuple[str, str], str | stamps.NoAnswer] = {}

    def value(self, name: Text, here: Subproject, expand: Callable[[Subproject, Text], str]) -> str | None:
        """None if the name is none of these. `expand` gives a text its meaning in some manifest."""
        path, has_default, default = name.value.partition(":-")
        first, _, rest = path.partition(".")
        if first == "version" and rest in ("", *_VERSION_PARTS):
            answer = _version(name, here, rest, lambda at, text: self._versions.get(at.folder) or expand(at, text))
        elif first == "git" and rest:
            answer = self._stamp(here.top, here.folder, Text(rest, name.position))
        elif first == "fetch" and rest:
            source, _, question = rest.partition(".")
            folder = self._fetches.get(Text(source, name.position)).folder
            answer = self._stamp(folder, folder, Text(question, name.position)) if question else folder
        else:
            return None
        if isinstance(answer, str):
            return answer
        if not has_default:
            hint = f"give it a default, as in $({path}:-unknown)"
            raise ManifestError(f"$({path}) has no value: {answer}", name.position, hint)
        if not answer.is_expected:
            self._report(Notice("warning", f"$({path}) takes its default: {answer}", name.position))
        return default

    def _stamp(self, top: str, folder: str, question: Text) -> str | stamps.NoAnswer:
        if question.value not in stamps.QUESTIONS:
            message = f"unknown question '{question.value}' about a checkout"
            raise ManifestError(message, question.position, suggest(question.value, stamps.QUESTIONS))
        if (fetched := self._fetches.holding(folder)) and not fetched.is_override:  # It has no history.
            commit = fetched.commit if question.value == "commit" else fetched.commit[:SHORT_COMMIT]
            return commit or stamps.NoAnswer(f"'{fetched.source.name}' does not come from git")
        if (folder, question.value) not in self._stamps:
            try:
                self._stamps[folder, question.value] = stamps.ask_git(self._machine, top, folder, question.value)
            except stamps.NoAnswer as reason:
                self._stamps[folder, question.value] = reason
        return self._stamps[folder, question.value]


def _version(
    name: Text, here: Subproject, part: str, expand: Callable[[Subproject, Text], str]
) -> str | stamps.NoAnswer:
    for above in here.upwards():
        if (written := above.manifest.version) and written.position != name.position:
            version = expand(above, written)
            if not part:
                return version
            if not (found := re.match(r"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?", version)):
                return stamps.NoAnswer(f"the version '{version}' does not start with a number")
            return found[1 + _VERSION_PARTS.index(part)] or "0"
    return stamps.NoAnswer("neither this manifest nor one above it has a `version`")
