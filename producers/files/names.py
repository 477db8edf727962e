"""What a column's name says about it. Letter case, accents and punctuation make no difference."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from producers.files.units import unit_in

# The first pattern that a column matches wins: a supply point before a customer before a device.
_METERS = [
    re.compile(pattern)
    for pattern in (
        "meterid",
        "(mpan(core)?|mprn|nmi|icp|cups|esiid|(identifiant)?prm|pdl|pod|ean(code)?|lclid|consno|"
        "za?e?hlpunkt|(metering|service|supply|usage)point)(id|no|number)?",
        "(smart)?meter(no|nr|num|number|name|ref|code|key|identifier)?|za?e?hler(nummer)?|compteur",
        "(customer|consumer|client|household|home|house|site|premises?|building|account|user)"
        "(id|no|number|ref|key)|dataid",
        "customer|consumer|household|home|house|site|premises?|building|account",
        "(meter)?serial(no|number)?|device(id)?",
        "id",
    )
]
_TIME = re.compile(
    r"time|date|datum|zeit|fecha|hora|heure|giorno|stamp|tstp|start|begin|unix|epoch|tijd|"
    r"(interval|period|hour|read|reading)end|"
    r"\b(day|data|dia|jour|tag|ora|hour|he|ts|dt|from|to|end|ending|until|von|bis|debut|fin|"
    r"period|periodo|settlementperiod|interval|slot|utc|when|read at)\b"
)
_OTHER_TIME = re.compile(
    "revis|updat|creat|receiv|insert|modif|ingest|upload|export|download|valida|bill|zone|offset|"
    "install|week|length|duration|of ?use"
)
_END = re.compile(r"\bend|end(ing|time|date|utc)*\b|\b(to|until|bis|fin|fine|he|ende|stop)\b")
_START = re.compile(r"start|begin|\b(from|von|debut|inicio|inizio)\b")
_NUMBERED = re.compile(r"hour|hora|heure|\b(ora|he)\b|period|interval|slot")
_USE = re.compile("consum|consom|usage|energ|import|verbrauch|bezug|verbruik|deliver|prelev|load")
_VALUE = re.compile(
    r"valeur|valor|value|wert|\bread(ing)?s?\b|quantity|volume|power|demand|mains|"
    r"aggregate|\bnet\b"
)
_EXPORT = re.compile(
    r"export|einspeis|inject|immess|vertid|teruglever|surplus|feed ?in|received|returned|"
    r"^as kwh|\b2 8 \d"
)
_NOT_USE = re.compile(
    r"cost|price|\brate\b|charge|tarif|co2|carbon|kva|reactiv|blind|capacity|factor|temp|volt|"
    r"solar|generat|product|autocons|\bgas\b|water|flag|quality|status|type|categor|method|source|"
    r"ersatz|\b(min|max|median|std|pv|eur|gbp|usd|unit|units|id|no|number|count|estimated)\b"
)
_REGISTER = re.compile(
    r"regist|cumul|kumul|\bindex\b|stand\b|odometer|meter ?read|counter|\b\d 8 \d"
)
_LENGTH = re.compile(
    "(interval|duration|length|period)?(in)?min(ute)?s?|(interval)?(length|duration)|pas(enminutes)?"
)
_SLOT = re.compile(r"\D*?(\d\d?)[:.h](\d\d)(?::00)?\s*([ap]m)?(\s*(-|–|to| )\s*\d.*)?\D*")  # noqa: RUF001
_SLOT_NUMBER = re.compile(r"[a-z ]*(\d{1,3})(?: k? ?wh?)?")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([ t]\d.*)?|"
    r"(19|20)\d{6}|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}"
)
_NUMBER = re.compile(r"-?[\d.,]+")


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", name[:200]) if not unicodedata.combining(c)
    )
    return re.sub(r"[\W_]+", " ", plain.casefold()).strip()


def key(name: str) -> str:
    return words(name).replace(" ", "")


def meter_column(names: Sequence[str]) -> int | None:
    keys = [key(name) for name in names]
    return next((i for rule in _METERS for i, k in enumerate(keys) if rule.fullmatch(k)), None)


def is_time(name: str) -> bool:
    text = words(name)
    return bool(_TIME.search(text)) and not (_OTHER_TIME.search(text) or unit_in(name))


def side(name: str) -> Literal["start", "end"] | None:
    return "start" if _START.search(words(name)) else "end" if _END.search(words(name)) else None


def is_numbered(name: str) -> bool:
    return bool(_NUMBERED.search(words(name)))


def is_length(name: str) -> bool:
    return bool(_LENGTH.fullmatch(key(name)))


def is_register(name: str) -> bool:
    return bool(_REGISTER.search(words(name)))


def is_export(name: str) -> bool:
    return bool(_EXPORT.search(words(name)))


def value_rank(name: str) -> int:
    """How surely a column holds energy, taken or exported; 0 if it does not."""
    text, unit = words(name), unit_in(name)
    if key(name) in ("kwh", "exportkwh", "watts"):
        return 7 if key(name) != "watts" else 3
    if _NOT_USE.search(text) or is_time(name) or len(text) > 80:
        return 0
    if is_register(name):
        return 3 if unit else 1
    if unit:
        return 2 if unit.power else 5 if re.search(r"\bnet\b", text) else 6
    return 4 if _USE.search(text) or is_export(name) else 1 if _VALUE.search(text) else 0


def slot_times(names: Sequence[str]) -> dict[int, tuple[int, bool]]:
    """Columns named for a time of day: its minute, and whether the name is a range."""
    slots = {}
    for index, name in enumerate(names):
        # Excel keeps a time as an hour of its day zero, and 24:00 as the next day.
        name = re.sub(
            r"^1900-01-01 00", "24", re.sub(r"^1899-12-3\d ", "", name[:60].lower().strip())
        )
        if match := _SLOT.fullmatch(name):
            hour = int(match[1]) % 12 + 12 * (match[3] == "pm") if match[3] else int(match[1])
            slots[index] = (hour * 60 + int(match[2]), bool(match[4]))
    return slots if len(slots) >= 12 else {}


def slot_numbers(names: Sequence[str]) -> dict[int, int]:
    """Columns that number the day's intervals, such as HH1 to HH48, counted from 1."""
    matches = ((index, _SLOT_NUMBER.fullmatch(words(name))) for index, name in enumerate(names))
    slots = {index: int(match[1]) for index, match in matches if match}
    first = min(slots.values(), default=0)
    if len(slots) < 24 or first > 1 or len(set(slots.values())) != max(slots.values()) - first + 1:
        return {}
    return {index: number + 1 - first for index, number in slots.items()}


def date_columns(names: Sequence[str]) -> list[int]:
    dates = [index for index, name in enumerate(names) if _DATE.fullmatch(name.strip().lower())]
    return dates if len(dates) >= (7 if meter_column(names) is None else 2) else []


def header_score(cells: Sequence[str]) -> int:
    """How many of the parts of a table of readings a row names; 0 if it cannot be the header."""
    metered = meter_column(cells) is not None
    timed = sum(map(is_time, cells))
    if timed and (slot_times(cells) or slot_numbers(cells)):
        return 4 + metered
    if any(_NUMBER.fullmatch(c.strip()) and not _DATE.fullmatch(c.strip()) for c in cells):
        return 0
    if date_columns(cells):
        return 2 + metered
    valued = any(value_rank(cell) or key(cell) == "event" for cell in cells)
    return 2 + metered + any(map(unit_in, cells)) if timed and valued else 0
