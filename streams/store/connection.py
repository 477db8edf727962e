"""Opens Redis from the settings, and turns its failures into one line without secrets."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from meterwatch.errors import ServiceError, SettingsError
from meterwatch.settings.worker import WorkerSettings


class RedisAway(ServiceError):
    """Redis is unreachable, or refused a command."""


def connect(settings: WorkerSettings) -> Any:
    """A client that has had an answer from the server."""
    options: dict[str, Any] = {}
    if settings.redis_password:
        options["password"] = settings.redis_password.get_secret_value()
    if settings.redis_ca_file:
        options["ssl_ca_certs"] = str(settings.redis_ca_file)
    try:
        client = redis.Redis.from_url(
            settings.redis.get_secret_value(),
            socket_connect_timeout=3,
            socket_timeout=10,
            socket_read_size=2**20,
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
            **options,
        )
        with one_line_errors(client):
            client.ping()
    except (ValueError, TypeError):
        # The cause is left out: it may quote part of a password.
        raise SettingsError(
            "setting redis: expected redis://host:port or rediss://host:port; "
            "put a password with special characters in redis_password"
        ) from None
    return client


@contextmanager
def one_line_errors(client: Any) -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        where = client.get_connection_kwargs()
        address = where.get("path") or f"{where.get('host')}:{where.get('port', 6379)}"
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise RedisAway(
            f"cannot use Redis at {address} ({cause}); check --redis and the redis_* settings"
        ) from None
