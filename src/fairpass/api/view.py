"""`fairpass.view`: browse all the runs in a folder."""

from pathlib import Path

from fairpass.api.served_page import ServedPage
from fairpass.core.errors import InputError
from fairpass.core.results_arguments import ViewArgs
from fairpass.core.signatures import takes
from fairpass.report.view.server import ViewServer
from fairpass.store.database import run_at


@takes(ViewArgs)
def view(args: ViewArgs) -> ServedPage:
    """Serve a local page of the runs in a folder, and follow them as they run. This returns at once."""
    folder = run_at(Path(args.folder)) or Path(args.folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return ServedPage(ViewServer(folder, args.port), args.browser)
