"""The stated limits on input. Anything past one is refused with the reason."""

MAX_MESSAGE_BYTES = 256 * 1024
MAX_LIST_LENGTH = 10_000
MAX_ID_BYTES = 128
FIRST_YEAR = 1990
LAST_YEAR = 2099
# How far a reading may start after its Kafka timestamp or, in a scan, after now.
MAX_AHEAD_SECONDS = 86_400
# How far behind its meter's newest a reading still fills or revises its day.
LATE_DAYS = 28
# An inspected meter is kept off the visit list for this long, by default.
REST_DAYS = 90


def is_valid_id(meter_id: str) -> bool:
    return 0 < len(meter_id.encode()) <= MAX_ID_BYTES
