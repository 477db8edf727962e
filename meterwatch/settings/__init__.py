"""Settings from flags, then `METERWATCH_*` variables, then a TOML file, then the defaults."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SettingsConfigDict,
)

from meterwatch.errors import SettingsError
from meterwatch.settings.detection import DetectionSettings
from meterwatch.settings.kafka import KafkaSettings
from meterwatch.settings.power import PowerSettings
from meterwatch.settings.worker import WorkerSettings


class Settings(DetectionSettings, KafkaSettings, WorkerSettings, PowerSettings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="METERWATCH_", enable_decoding=False)


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    """Merge the sources. A flag of None was not given."""
    path = config or os.environ.get("METERWATCH_CONFIG")
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        stored = tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {}
        merged: dict[str, Any] = stored | EnvSettingsSource(Settings)() | given
        return Settings(**merged)
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"cannot read the settings in {path}: {error}") from None
    except ValidationError as error:
        # The value is left out: it may be a secret.
        first = error.errors()[0]
        cause = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        name = f"setting {first['loc'][0]}" if first["loc"] else "settings"
        raise SettingsError(f"{name}: {cause.removeprefix('Value error, ')}") from None
