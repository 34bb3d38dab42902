"""`--serve`: the report over HTTP, to this machine only."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qs, urlsplit

from tracepage.cli.terminal import say
from tracepage.model.errors import TracepageError
from tracepage.output.staging import real, report_entries

_USUAL_PORT = 8000


class _Server(ThreadingHTTPServer):
    token: str | None = None

    @property
    def cookie(self) -> str:
        """Browsers share cookies between the ports of a host."""
        return f"tracepage-{self.server_port}={self.token}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Stays silent, since it is normal for a browser to close a connection early."""


class _Handler(SimpleHTTPRequestHandler):
    server: _Server
    _gave_the_token = False

    def guess_type(self, path: "str | os.PathLike[str]") -> str:
        kinds = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".json": "application/json"}
        return kinds.get(Path(path).suffix, "text/plain") + "; charset=utf-8"

    def send_head(self) -> BytesIO | BinaryIO | None:
        # Any other host name means that a web page has pointed its own name at this machine (DNS rebinding).
        is_local = self.headers.get("Host", "localhost").rsplit(":", 1)[0] in ("127.0.0.1", "localhost", "[::1]")
        if is_local and self._is_admitted() and "%00" not in self.path and not self._is_someone_elses():
            return super().send_head()
        self.send_error(HTTPStatus.FORBIDDEN)
        return None

    def _is_admitted(self) -> bool:
        """The token comes in the first address, and from then on in a cookie."""
        if self.server.token is None:
            return True
        in_the_address = parse_qs(urlsplit(self.path).query).get("token", [])
        self._gave_the_token = _is_among(self.server.token, in_the_address)
        return self._gave_the_token or _is_among(self.server.cookie, self.headers.get("Cookie", "").split("; "))

    def _is_someone_elses(self) -> bool:
        """Whether the request is for a symbolic link, or for a file that the user put beside the report's own."""
        folder, file = Path(self.directory), Path(self.translate_path(self.path))
        if file.is_dir():
            file /= "index.html"
            if not file.is_file():
                return True
        if real(file) != file:
            return True
        return file.exists() and file.relative_to(folder).parts[0] not in report_entries(folder)

    def end_headers(self) -> None:
        if self._gave_the_token:
            self.send_header("Set-Cookie", f"{self.server.cookie}; Path=/; HttpOnly; SameSite=Strict")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("Referrer-Policy", "no-referrer")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _is_among(secret: str, given: list[str]) -> bool:
    return any(secrets.compare_digest(secret.encode(), text.encode(errors="replace")) for text in given)


def _bind(folder: Path, port: int | None) -> _Server:
    handler = partial(_Handler, directory=str(real(folder)))
    try:
        return _Server(("127.0.0.1", _USUAL_PORT if port is None else port), handler)
    except OSError as error:
        if port is None:
            return _bind(folder, 0)
        raise TracepageError(f"cannot serve on port {port}: {error.strerror}. Try another --port.") from None


def serve(folder: Path, port: int | None, on_ready: Callable[[str], None], *, with_token: bool) -> None:
    with _bind(folder, port) as server, suppress(KeyboardInterrupt):
        port = server.server_port
        address = f"http://127.0.0.1:{port}/"
        if with_token:
            server.token = secrets.token_urlsafe()
            address += f"?token={server.token}"
            say("Other users of this machine can reach the port, but need the token in this address.")
        else:
            say("Other users of this machine can reach the port and read the report; --token keeps them out.")
        say(("Serving ", "bold"), f"{address} until Ctrl-C. From elsewhere: ssh -L {port}:127.0.0.1:{port} HOST")
        on_ready(address)
        server.serve_forever()
