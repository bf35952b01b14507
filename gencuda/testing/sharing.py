"""Decides when each case may start, and which GPUs it gets. It runs nothing itself."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gencuda.resolve.delivery import ALL_GPUS
from gencuda.testing.cases import Case, is_one_of


class Sharing:
    def __init__(self, cases: Sequence[Case], jobs: int, gpus: Sequence[str]) -> None:
        """`gpus` are the entries that CUDA_VISIBLE_DEVICES may hold."""
        self.waiting, self._jobs, self._gpus = list(cases), jobs, list(gpus)
        self._running: dict[str, tuple[Case, list[str]]] = {}

    def ready(self) -> Iterator[tuple[Case, list[str] | None]]:
        """Yields each case that may start now, with its GPUs, or None where the variable is left as it is."""
        is_gpu_awaited = False
        for case in list(self.waiting):
            others, test = [other for other, _ in self._running.values()], case.test
            if len(others) >= self._jobs or any(other.test.alone for other in others):
                return
            earlier = (*test.after, *test.needs)
            if earlier and any(is_one_of(other, earlier) for other in (*others, *self.waiting) if other != case):
                continue
            if test.alone and others:
                return  # Nothing passes it, or it would wait until all else had ended.
            if any(set(test.locks) & set(other.test.locks) for other in others):
                continue
            if (gpus := None if is_gpu_awaited and test.may_use_a_gpu else self._gpus_for(case)) is None:
                is_gpu_awaited = True
                continue
            self.waiting.remove(case)
            self._running[case.title] = case, gpus
            yield case, gpus if (test.gpu or test.gpus) and gpus else None

    def end(self, case: Case) -> None:
        del self._running[case.title]

    def _gpus_for(self, case: Case) -> list[str] | None:
        """A test that does not say how it uses GPUs sees all of them, and so shares each."""
        if not case.test.may_use_a_gpu or not self._gpus:
            return []
        users = Counter(gpu for _, gpus in self._running.values() for gpu in gpus)
        owned = {gpu for other, gpus in self._running.values() if other.test.gpus for gpu in gpus}
        usable = sorted((gpu for gpu in self._gpus if gpu not in owned), key=users.__getitem__)
        if case.test.gpus:
            usable = [gpu for gpu in usable if not users[gpu]]
        count = case.test.gpus or (1 if case.test.gpu else ALL_GPUS)
        count = len(self._gpus) if count == ALL_GPUS else count
        return usable[:count] if len(usable) >= count else None
