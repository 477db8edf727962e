"""How a worker keeps its state and reports on itself."""

from typing import Self

from pydantic import BaseModel, Field, FilePath, SecretStr, model_validator


class WorkerSettings(BaseModel):
    redis: SecretStr = Field(
        SecretStr("redis://127.0.0.1:6379"), description="The Redis URL; rediss:// for TLS."
    )
    redis_password: SecretStr | None = Field(
        None, description="The Redis password, if it is not in the URL."
    )
    redis_ca_file: FilePath | None = Field(
        None, description="The authority that signed Redis (PEM). Unset: the system's."
    )

    metrics_host: str = Field("127.0.0.1", description="Where metrics and health listen.")
    metrics_port: int | None = Field(
        None, ge=0, le=65_535, description="Their port. Unset: the first free one from 8000."
    )

    checkpoint_seconds: float = Field(
        5, ge=0.05, le=600, description="How often each partition's changes go to Redis."
    )
    linger_seconds: float = Field(
        0.2, ge=0.01, le=5, description="How long Kafka gathers readings for a caught-up worker."
    )
    session_seconds: float = Field(
        8, ge=1, le=300, description="How long a silent worker keeps its partitions."
    )
    stall_seconds: float = Field(
        120, description="A worker that makes no progress for this long ends, to be restarted."
    )
    expire_days: float = Field(
        400, gt=0, le=10_000, description="A meter that sends nothing for this long is removed."
    )
    max_meters: int = Field(
        250_000, ge=1, description="The most meters in one partition. Further ones are rejected."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.stall_seconds >= 4 * self.checkpoint_seconds:
            raise ValueError("stall_seconds must be at least four times checkpoint_seconds")
        # A silent fall to plain text would send the password in the clear.
        if self.redis_ca_file and not self.redis.get_secret_value().startswith("rediss://"):
            raise ValueError("redis_ca_file needs a Redis URL that starts with rediss://")
        return self
