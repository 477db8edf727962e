"""How every command reaches Kafka, and the shape of the topics that it creates."""

from ssl import SSLContext, create_default_context
from typing import Literal, Self

from pydantic import BaseModel, Field, FilePath, SecretStr, field_validator, model_validator

from meterwatch.errors import SettingsError


class KafkaSettings(BaseModel):
    brokers: str = Field("127.0.0.1:9092", description="Kafka brokers, as host:port,host:port.")
    prefix: str = Field(
        "meter", pattern=r"^[A-Za-z0-9._-]{1,100}$", description="Starts every topic and Redis key."
    )
    kafka_timeout_seconds: float = Field(
        10, gt=0, le=3600, description="How long a command tries to reach Kafka when it starts."
    )
    delivery_timeout_seconds: float = Field(
        60, gt=0, le=3600, description="How long `feed` waits for Kafka to confirm a message."
    )

    kafka_tls: bool | None = Field(
        None, description="Use TLS. Unset, it is on once a certificate or a user name is set."
    )
    kafka_ca_file: FilePath | None = Field(
        None, description="The authority that signed the brokers (PEM). Unset: the system's."
    )
    kafka_cert_file: FilePath | None = Field(None, description="This client's certificate (PEM).")
    kafka_key_file: FilePath | None = Field(None, description="This client's private key (PEM).")
    kafka_key_password: SecretStr | None = Field(None, description="The private key's password.")
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "SCRAM-SHA-512", description="How `kafka_username` signs in."
    )
    kafka_username: str | None = Field(None, description="The SASL user. Setting it turns SASL on.")
    kafka_password: SecretStr | None = Field(None, description="The SASL password.")

    partitions: int = Field(
        12, ge=1, le=10_000, description="Partitions of a new topic: the most workers it can use."
    )
    replication: int | None = Field(
        None, ge=1, le=100, description="Replicas of a new topic. Unset: one per broker, up to 3."
    )
    retention_days: int = Field(
        400,
        ge=1,
        description="How long new interval and alert topics keep a message. The default covers "
        "the 53 weeks that a worker replays when Redis is empty.",
    )
    power_retention_days: int = Field(
        7, ge=1, description="How long a new power topic keeps a message."
    )
    output_retention_days: int = Field(
        30, ge=1, description="How long new rejected and appliance topics keep a message."
    )

    @field_validator("brokers")
    @classmethod
    def _hosts_and_ports(cls, brokers: str) -> str:
        addresses = brokers.replace(",", " ").split()
        for address in addresses or [""]:
            host, _, port = address.rpartition(":")
            if not host or set(host) & set("/@") or not port.isdecimal() or int(port) > 65_535:
                raise ValueError("expected host:port, or several separated by commas")
        return ",".join(addresses)

    @model_validator(mode="after")
    def _whole_credentials(self) -> Self:
        if bool(self.kafka_username) != bool(self.kafka_password):
            raise ValueError("set both kafka_username and kafka_password, or neither")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("kafka_key_file needs kafka_cert_file")
        return self

    @property
    def security_protocol(self) -> str:
        """Kafka's name for the chosen mix of TLS and SASL."""
        implied = bool(self.kafka_ca_file or self.kafka_cert_file or self.kafka_username)
        tls = implied if self.kafka_tls is None else self.kafka_tls
        return ("SASL_" if self.kafka_username else "") + ("SSL" if tls else "PLAINTEXT")

    def kafka_ssl_context(self) -> SSLContext | None:
        """A context that checks the brokers' certificates and names, or None without TLS."""
        if not self.security_protocol.endswith("SSL"):
            return None
        # Without a password, OpenSSL would wait for one at the terminal.
        password = self.kafka_key_password.get_secret_value() if self.kafka_key_password else ""
        try:
            context = create_default_context(cafile=self.kafka_ca_file)
            if self.kafka_cert_file:
                context.load_cert_chain(self.kafka_cert_file, self.kafka_key_file, password)
        except OSError as error:
            raise SettingsError(
                f"cannot load Kafka's TLS files; check that they are PEM, and "
                f"kafka_key_password: {error}"
            ) from None
        return context
