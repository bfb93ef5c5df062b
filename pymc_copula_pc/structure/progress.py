"""A progress bar that appears only once a job has proved to be long."""

import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 2.0


class LateProgress:
    """Shows the stage that a job has reached, on standard error, after `PATIENCE` seconds."""

    def __init__(self, enabled: bool) -> None:
        self._due = time.monotonic() + (PATIENCE if enabled else float("inf"))
        self._bar: Progress | None = None
        self._stage, self._done = "", 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=1)
            self._bar.stop()

    def begin(self, stage: str) -> None:
        self._stage, self._done = stage, 0.0

    def advance(self, fraction: float) -> None:
        self._done += fraction
        if self._bar is None and time.monotonic() >= self._due:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True))
            self._bar.add_task(self._stage, total=1)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], description=self._stage, completed=self._done)
