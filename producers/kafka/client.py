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


class _Failures(logging.Handler):
    """kafka-python raises a bare timeout when it cannot connect, and only logs the causes."""

    def __init__(self) -> None:
        super().__init__()
        self.causes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection"):
            self.causes += [
                one_line(arg) for arg in record.args or () if isinstance(arg, Exception)
            ]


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
        # At debug level kafka-python logs its configuration and every byte that it sends.
        log = logging.getLogger("kafka")
        log.setLevel(max(log.getEffectiveLevel(), logging.INFO))
        config |= {
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return config


def connect(kind: Callable[..., Client], settings: KafkaSettings, **options: object) -> Client:
    """Open a KafkaProducer, KafkaConsumer or KafkaAdminClient, or say why that is impossible."""
    log, failures = logging.getLogger("kafka"), _Failures()
    propagated, log.propagate = log.propagate, False
    log.addHandler(failures)
    try:
        return kind(**(client_config(settings) | options))
    except KafkaError as error:
        causes = [*failures.causes, one_line(error)]
        cause = next((text for text in causes if "Sasl" in text), causes[0])
        if settings.kafka_username and "disconnected" in cause:
            # A broker hangs up on a wrong password, often before its answer has been read.
            cause += ", as happens when authentication fails"
        raise ServiceError(
            f"cannot reach Kafka at {settings.brokers} over {settings.security_protocol} "
            f"({cause}); check --brokers and the kafka_* settings"
        ) from None
    finally:
        log.removeHandler(failures)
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
