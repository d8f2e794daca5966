"""Takes `logging` and tracebacks to the gateway's log."""

import io
import linecache
import logging
import os
import sys
import traceback
from types import TracebackType

from wit_world.imports import host

_LEVELS = (
    (logging.ERROR, host.Level.ERROR),
    (logging.WARNING, host.Level.WARN),
    (logging.INFO, host.Level.INFO),
)


def utf8(text: str) -> str:
    """The text with its lone surrogates escaped, since they cannot cross to the gateway."""
    return text.encode(errors="backslashreplace").decode()


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        levels = (level for least, level in _LEVELS if record.levelno >= least)
        try:
            host.log(next(levels, host.Level.DEBUG), utf8(self.format(record)))
        except Exception:
            self.handleError(record)


def install() -> None:
    """Call it when the plugin is imported: what that prints is for the author's terminal."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", write_through=True)
    # A handler of the author's would write each line a second time.
    logging.root.handlers = [_Handler()]
    if logging.root.level == logging.WARNING:
        logging.root.setLevel(logging.INFO)
    project = os.path.dirname(sys.modules["plugin"].__file__ or "") + os.sep
    _keep_sources(project)

    def show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.stderr.write(explained(error, project))

    sys.excepthook = show


def _keep_sources(project: str) -> None:
    """Lets tracebacks quote the project's lines, though there will be no file to read."""
    for module in list(sys.modules.values()):
        path = getattr(module, "__file__", None) or ""
        if path.startswith(project):
            # An entry with no time of change is never checked against the file.
            linecache.cache[path] = (0, None, linecache.getlines(path), path)


def explained(error: BaseException, project: str) -> str:
    """The traceback from the author's first frame on, with the paths that the author knows."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__package__") == __package__:
        trace = trace.tb_next
    text = "".join(traceback.format_exception(type(error), error, trace))
    if isinstance(error, ImportError) or "unknown encoding" in text:
        text += "Only what plugin.py imports at its top is built in; a codec is `encodings.NAME`.\n"
    return text.replace(f'File "{project}', 'File "')
