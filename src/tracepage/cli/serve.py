"""`--serve`: the report over HTTP, to this machine only."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from tracepage.cli.terminal import say
from tracepage.model.errors import TracepageError

_USUAL_PORT = 8000


class _Handler(SimpleHTTPRequestHandler):
    def guess_type(self, path: "str | os.PathLike[str]") -> str:
        kinds = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".json": "application/json"}
        return kinds.get(Path(path).suffix, "text/plain") + "; charset=utf-8"

    def send_head(self) -> BytesIO | BinaryIO | None:
        # Another name means that a web page has pointed its own name at this machine.
        is_local = self.headers.get("Host", "localhost").rsplit(":", 1)[0] in ("127.0.0.1", "localhost", "[::1]")
        if (
            is_local
            and "%00" not in self.path
            and Path(self.translate_path(self.path)).resolve().is_relative_to(self.directory)
        ):
            return super().send_head()
        self.send_error(HTTPStatus.FORBIDDEN)
        return None

    def end_headers(self) -> None:
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up is no news."""


def _bind(folder: Path, port: int | None) -> _Server:
    handler = partial(_Handler, directory=str(folder.resolve()))
    try:
        return _Server(("127.0.0.1", _USUAL_PORT if port is None else port), handler)
    except OSError as error:
        if port is None:
            return _bind(folder, 0)
        raise TracepageError(f"cannot serve on port {port}: {error.strerror}. Try another --port.") from None


def serve(folder: Path, port: int | None, on_ready: Callable[[str], None]) -> None:
    with _bind(folder, port) as server, suppress(KeyboardInterrupt):
        port = server.server_port
        say(
            ("Serving ", "bold"),
            f"http://127.0.0.1:{port}/ until Ctrl-C. From elsewhere: ssh -L {port}:127.0.0.1:{port} HOST",
        )
        on_ready(f"http://127.0.0.1:{port}/")
        server.serve_forever()
