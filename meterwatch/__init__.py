"""meterwatch finds theft and faults in smart-meter data as it streams."""

from meterwatch.api.disaggregate import disaggregate
from meterwatch.api.scan import scan
from meterwatch.api.send import send
from meterwatch.api.subscribe import subscribe
from meterwatch.errors import MeterwatchError
from meterwatch.messages import Alert

__all__ = ["Alert", "MeterwatchError", "disaggregate", "scan", "send", "subscribe"]
