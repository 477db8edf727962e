"""The names of the Kafka topics under one prefix."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    prefix: str

    @property
    def interval(self) -> str:
        return f"{self.prefix}.readings.interval"

    @property
    def power(self) -> str:
        return f"{self.prefix}.readings.power"

    @property
    def alerts(self) -> str:
        return f"{self.prefix}.alerts"

    @property
    def appliances(self) -> str:
        return f"{self.prefix}.appliances"

    @property
    def rejected(self) -> str:
        return f"{self.prefix}.rejected"
