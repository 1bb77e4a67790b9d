"""Whether a loop runs with its helper threads or alone."""

from collections.abc import Generator

#: Seconds for which running alone, and with help, are each tried.
_TRIAL = 4e-4


class Pacer:
    """Says for how many more steps to run with helpers, or alone.

    Short steps gain from helpers only if those have idle cores close by, which can change at any
    time. The bits are the same either way, so the clock may decide.
    """

    def __init__(self) -> None:
        self._stretches = self._plan()
        self._begin(*next(self._stretches))

    def _begin(self, helped: bool, steps: int) -> None:
        self.helped, self.steps, self._length, self._seconds = helped, steps, steps, 0.0

    def record(self, steps: int, seconds: float) -> None:
        self.steps, self._seconds = self.steps - steps, self._seconds + seconds
        if not self.steps:
            self._begin(*self._stretches.send(self._seconds / self._length))

    @staticmethod
    def _plan() -> Generator[tuple[bool, int], float]:
        """Each stretch is answered with the time that its steps took."""
        pace = yield True, 16
        if pace > _TRIAL:  # Long steps nearly always gain, and their trial is dear. It can wait.
            pace = yield True, 200
        while True:
            trial = max(int(_TRIAL / pace), 2)
            yield False, 1  # A switch moves the data between the caches.
            alone = yield False, trial
            yield True, trial  # while the helpers wake
            helped = yield True, trial
            pace = yield helped < alone, 120 * trial
