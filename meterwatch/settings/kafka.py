"""How every command reaches Kafka."""

from pydantic import BaseModel, Field


class KafkaSettings(BaseModel):
    brokers: str = Field("127.0.0.1:9092", description="Kafka brokers, as host:port,host:port.")
    prefix: str = Field(
        "meter", pattern=r"^[A-Za-z0-9._-]{1,100}$", description="Starts every topic and Redis key."
    )
