"""Prometheus metrics: one registry and one endpoint for each service."""

from collections.abc import Sequence

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    start_http_server,
)

from marlctl_shared.errors import InputError
from marlctl_shared.protocol import Role

_SECONDS_BUCKETS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 20, 60)


class Exporter:
    """Makes metrics named marlctl_ROLE_NAME."""

    def __init__(self, role: Role) -> None:
        self.registry = CollectorRegistry()
        self._prefix = f"marlctl_{role}_"
        ProcessCollector(registry=self.registry)

    def counter(self, name: str, meaning: str, labels: Sequence[str] = ()) -> Counter:
        return Counter(self._prefix + name, meaning, labels, registry=self.registry)

    def gauge(self, name: str, meaning: str, labels: Sequence[str] = ()) -> Gauge:
        return Gauge(self._prefix + name, meaning, labels, registry=self.registry)

    def durations(self, name: str, meaning: str) -> Histogram:
        return Histogram(self._prefix + name, meaning, registry=self.registry, buckets=_SECONDS_BUCKETS)

    def serve(self, host: str, port: int) -> str:
        """Export, on any free port if `port` is 0. Returns the URL."""
        try:
            server, _ = start_http_server(port, host, self.registry)
        except OSError as error:
            raise InputError(f"cannot export metrics on {host}, port {port}: {error.strerror}") from error
        return f"http://{host}:{server.server_port}/metrics"
