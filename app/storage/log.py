"""The log of unexpected errors. It holds stack traces but no error messages, which could quote a key or a chat."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...harnesses.system import shown_path
from ..version import VERSION
from .home import Home

MAX_BYTES = 2**20


def log_error(error: BaseException, during: str) -> str:
    """Logs the error's stack, and returns a sentence that says where the log is."""
    import logging
    from logging.handlers import RotatingFileHandler

    class PrivateFileHandler(RotatingFileHandler):
        def _open(self):  # noqa: ANN202
            return open(self.baseFilename, "a", encoding="utf-8", opener=partial(os.open, mode=0o600))

        def handleError(self, record: logging.LogRecord) -> None:
            raise OSError  # the default prints a traceback over the screen

    path, logger = Home.find().log, logging.Logger("twodials")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        logger.addHandler(handler := PrivateFileHandler(path, maxBytes=MAX_BYTES, backupCount=1))
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        try:
            python = sys.version.partition(" ")[0]
            logger.error("%s (twodials %s, Python %s)\n%s", during, VERSION, python, _stack(error))
        finally:
            handler.close()
        return f"The details are in {shown_path(path)}"
    return f"The details could not be written to {shown_path(path)}"


def report_error(error: BaseException, during: str = "Unexpected error") -> str:
    """Logs the error, and returns one line for the user."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{during} ({_error_name(error)}). {log_error(error, during)}"


def _error_name(error: BaseException) -> str:
    if isinstance(error, ImportError):  # a broken install, whose message names only modules
        return str(error)
    return os.strerror(error.errno) if isinstance(error, OSError) and error.errno else type(error).__name__


def _stack(error: BaseException) -> str:
    from traceback import extract_tb

    lines: list[str] = []
    seen: list[BaseException] = []
    current: BaseException | None = error
    while current and current not in seen:
        lines.append(f"  {'after ' if seen else ''}{_error_name(current)}")
        frames = extract_tb(current.__traceback__, limit=-50)
        lines += [f"    {Path(*Path(frame.filename).parts[-3:])}:{frame.lineno} in {frame.name}" for frame in frames]
        seen.append(current)
        current = current.__cause__ or current.__context__
    return "\n".join(lines)
