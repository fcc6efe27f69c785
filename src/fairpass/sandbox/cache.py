"""Where fairpass keeps what it can fetch or work out again. No sandbox can see it."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("FAIRPASS_CACHE") or user_cache_path("fairpass")).absolute()
