"""A worker's only port: /metrics, /healthz and /readyz."""

import errno
from collections.abc import Callable, Mapping
from http.server import ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, MetricsHandler

from meterwatch.errors import SettingsError
from meterwatch.settings.worker import WorkerSettings

DEFAULT_PORTS = range(8000, 8064)


def serve(
    settings: WorkerSettings,
    registry: CollectorRegistry,
    checks: Mapping[str, Callable[[], str | None]],
) -> str:
    """Listen on a thread, and return the address. A check returns what is wrong, or None."""

    class Handler(MetricsHandler.factory(registry)):  # type: ignore[misc]
        timeout = 10

        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            if path == "/metrics":
                super().do_GET()
            elif path not in checks:
                self._answer(404, f"try /metrics, {', '.join(checks)}")
            elif problem := checks[path]():
                self._answer(503, problem)
            else:
                self._answer(200, "ok")

        def _answer(self, status: int, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{text}\n".encode())

    host, chosen = settings.metrics_host, settings.metrics_port
    ports = DEFAULT_PORTS if chosen is None else [chosen]
    for port in ports:
        try:
            server = ThreadingHTTPServer((host, port), Handler)
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE or port == ports[-1]:
                raise SettingsError(
                    f"cannot listen on {host}:{port} ({error.strerror}); "
                    "choose another --metrics-port or --metrics-host"
                ) from None
    Thread(target=server.serve_forever, args=(60,), daemon=True).start()
    return f"http://{host}:{server.server_port}"
