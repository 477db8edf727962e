"""Opens kafka-python clients from the settings, and turns their failures into one line."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from meterwatch.errors import ServiceError
from meterwatch.settings.kafka import KafkaSettings

Client = TypeVar("Client")


class _Password(str):
    """kafka-python logs its whole configuration at debug level."""

    def __repr__(self) -> str:
        return "'**********'"


class _LastFailure(logging.Handler):
    """kafka-python raises a bare timeout when it cannot connect, and only logs the cause."""

    cause: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            for error in record.args:
                # The last attempt is cut short by the deadline, which explains nothing.
                if isinstance(error, Exception) and not (self.cause and "imed out" in str(error)):
                    self.cause = error


def client_config(settings: KafkaSettings) -> dict[str, Any]:
    """The keyword arguments that kafka-python's producer, consumer and admin client share."""
    config: dict[str, Any] = {
        "bootstrap_servers": settings.brokers.split(","),
        "client_id": "meterwatch",
        "bootstrap_timeout_ms": round(settings.kafka_timeout_seconds * 1000),
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": settings.security_protocol,
        "ssl_context": settings.kafka_ssl_context(),
    }
    if settings.kafka_password:
        config |= {
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": _Password(settings.kafka_password.get_secret_value()),
        }
    return config


def connect(kind: Callable[..., Client], settings: KafkaSettings, **options: object) -> Client:
    """Open a KafkaProducer, KafkaConsumer or KafkaAdminClient, or say why that is impossible."""
    log, failure = logging.getLogger("kafka"), _LastFailure()
    propagated, log.propagate = log.propagate, False
    log.addHandler(failure)
    try:
        return kind(**(client_config(settings) | options))
    except KafkaError as error:
        raise ServiceError(
            f"cannot reach Kafka at {settings.brokers} over {settings.security_protocol} "
            f"({one_line(failure.cause or error)}); check --brokers and the kafka_* settings"
        ) from None
    finally:
        log.removeHandler(failure)
        log.propagate = propagated


@contextmanager
def admin_client(settings: KafkaSettings) -> Iterator[KafkaAdminClient]:
    with connect(KafkaAdminClient, settings) as admin:
        try:
            yield admin
        except KafkaError as error:
            raise ServiceError(
                f"Kafka at {settings.brokers} refused a request: {one_line(error)}"
            ) from None


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__
