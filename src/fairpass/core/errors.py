"""The exceptions of fairpass, each of which says who is at fault."""

from fairpass.core.verdict import Reason

HOW_TO_RESUME = "The work so far is saved; repeat the command to resume."


class _Picklable(Exception):
    """An error that can cross between processes, whatever arguments its subclass takes."""

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuild, (type(self), self.args), vars(self)


def _rebuild(kind: type[Exception], args: tuple[object, ...]) -> Exception:
    return kind.__new__(kind, *args)


class FairpassError(_Picklable):
    """A problem that the user can fix. The message says what it is, and where."""


class InputError(FairpassError):
    """A file or an option is wrong."""


class SetupError(FairpassError):
    """This machine cannot run code safely as it stands."""


class BrokenTask(_Picklable):
    """The task is at fault, so its samples get `error`."""

    def __init__(self, problem: str, reason: Reason = Reason.BROKEN_TASK) -> None:
        super().__init__(problem)
        self.reason = reason


class Cancelled(Exception):
    """The run is being stopped, so the work under way is dropped."""


class SandboxError(_Picklable):
    """The sandbox itself failed, so the sample gets `error`."""


def how_to_add(extra: str) -> str:
    return f"in fairpass's folder, run: pip install '.[{extra}]'"
