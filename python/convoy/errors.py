"""One exception for each exit status of the engine."""

from typing import Any, ClassVar


class Error(Exception):
    """What all of Convoy's exceptions are. `status` is the exit status that the command line has for it."""

    status: ClassVar[int] = 1


class InputError(Error, ValueError):
    """A file, an option or the data are wrong. Running again would not help."""

    status = 2


class RunError(Error, RuntimeError):
    """The run failed: a loss that is not finite, a full disk, a lost rank."""


class Stopped(Error):  # noqa: N818
    """Training stopped early with a checkpoint, and the same call resumes it. `report` is what it had to say."""

    status = 75

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report or {}
