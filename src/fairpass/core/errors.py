"""Each failure names the party at fault."""


class FairpassError(Exception):
    """Something that the user can mend. The message says what, and where."""


class InputError(FairpassError):
    """A file or an option is wrong."""


class SetupError(FairpassError):
    """This machine cannot run code safely as it stands."""


class BrokenTask(Exception):
    """The task is at fault, so its samples get `error`."""


class SandboxError(Exception):
    """The sandbox itself failed, so the sample gets `error`."""
