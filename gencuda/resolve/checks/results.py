"""Answers checks when they are first asked about: from the last configure where it can, and the rest side by side."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gencuda.engine.settings import SEARCH_VARIABLES
from gencuda.errors import ManifestError, Text, ToolError
from gencuda.fetch.source import FetchError
from gencuda.manifest.blocks import Block
from gencuda.resolve.checks.questions import language_of, trial_for
from gencuda.resolve.checks.trials import Trial, run_trial
from gencuda.resolve.evaluate.arches import ArchRequest
from gencuda.resolve.evaluate.scope import REFERENCE, Scope
from gencuda.toolchain.spec import Spec


class CheckResult(NamedTuple):
    name: Text
    toolchain: str
    complaint: str
    """Empty if the check holds."""


class Checks:
    def __init__(self) -> None:
        self.results: dict[tuple[Text, Spec], CheckResult] = {}
        self.arches: ArchRequest | None = None
        """The project's, once they are known."""
        self._being_prepared: set[Text] = set()

    def passes(self, asker: Scope, name: str) -> bool:
        """Tells whether the check holds with the toolchain of the scope that asks."""
        owner = asker.here.declaring_check(name)
        assert owner
        key = next(key for key in owner.manifest.checks if key.value == name)
        if (key, asker.toolchain.spec) not in self.results:
            if key in self._being_prepared:
                raise ManifestError(f"check '{name}' depends on its own answer", key.position)
            scope = asker.at(owner.folder)._replace(matrix={}, device_code=None, built_paths=None)
            others = {} if self._being_prepared else _independent(scope, has_arches=bool(self.arches))
            self._answer(scope, {**others, key: owner.manifest.checks[key]})
        return not self.results[key, asker.toolchain.spec].complaint

    def answer_unused(self, scope: Scope) -> None:
        """So that `describe` can show a check before anything depends on it."""
        asked = {name for name, _ in self.results}
        if (checks := scope.here.manifest.checks) and asked.isdisjoint(checks):
            self._answer(scope, _independent(scope, has_arches=bool(self.arches)))

    def _answer(self, scope: Scope, checks: Mapping[Text, Block]) -> None:
        machine, spec = scope.toolchain.machine, scope.toolchain.spec
        environment = list(map(machine.getenv, SEARCH_VARIABLES))
        complaints: dict[Text, str] = {}
        to_run: dict[Text, Trial] = {}
        for name, check in checks.items():
            if (name, spec) in self.results:
                continue
            self._being_prepared.add(name)
            try:
                trial = trial_for(scope, check, self.arches)
            except FetchError:
                raise
            except ToolError as error:
                complaints[name] = error.args[0]
                continue
            finally:
                self._being_prepared.remove(name)
            if (complaint := machine.answers.recall([trial, environment])) is None:
                to_run[name] = trial
            else:
                complaints[name] = complaint
        if to_run:
            from concurrent.futures import ThreadPoolExecutor

            scratch = machine.scratch_folder()
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                outcomes = list(pool.map(lambda trial: run_trial(machine, trial, scratch), to_run.values()))
            for (name, trial), (complaint, files, folders) in zip(to_run.items(), outcomes, strict=True):
                machine.answers.keep([trial, environment], complaint, files, folders)
                complaints[name] = complaint
        for name in filter(complaints.__contains__, checks):
            self.results[name, spec] = CheckResult(name, spec.name, complaints[name])


def _independent(scope: Scope, *, has_arches: bool) -> dict[Text, Block]:
    """Those of the manifest's checks that can be answered without fetching or looking for anything else."""

    def is_independent(check: Block) -> bool:
        if language_of(scope, check) == "cuda" and not (has_arches or check.arches):
            return False
        arguments = filter(None, (check.flag, *check.flags.values()))
        texts = (*check.header, *check.library, *check.defines, *check.include_roots, *check.system_include_roots)
        texts += (*check.lib_dirs, *(text for part in arguments for text in part.items))
        names = (found[1] or "" for text in texts for found in REFERENCE.finditer(text.value))
        return not check.packages and not any(name.startswith("fetch.") for name in names)

    return {name: check for name, check in scope.here.manifest.checks.items() if is_independent(check)}
