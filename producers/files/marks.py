"""What a row says about its value: which channel it is, whether it is an estimate, any event."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.errors import InputError
from meterwatch.messages import EVENTS
from producers.files import names
from producers.files.intake import Intake
from producers.files.layout import column_named
from producers.files.records import Mask
from producers.files.stamps import distinct
from producers.files.tables import Table

UNKNOWN_EVENT = 255
ROLES = ("import", "export", "net", "ignore")

_ROLE_WORDS = {
    "ignore": r"\bgas\b|water|reactiv|kvar|volt|therm|^[qk]\d$",
    "export": r"generat|product|solar|revers|^(gg|b\d|out|outflow)$",
    "net": r"^net\b",
    "import": r"import|consum|consom|usage|deliver|forward|bezug|verbrauch|controlled|general|"
    r"electric|peak|shoulder|^(gc|cl\d?|e\d|in|inflow)$|\b1 8 \d",
}
_CHANNEL = (
    "(meter|energy|flow)?(channel|direction|flow|register)(id|code|name|type)?|(nmi)?suffix|"
    "obis(code)?|consumptioncategory|consumptionsurplusgeneration|importexport"
)
_KIND = "(read(ing)?|usage|data|energy|measurement|value|service)?(type|category|description)"
_YES = {"true", "t", "1", "1 0", "yes", "y", "x", "ja", "oui", "si", "wahr", "vrai"}
_NO = {"false", "f", "0", "0 0", "no", "n", "", "nein", "non", "falsch", "faux", "null", "nan"}
_ACTUAL = re.compile(r"a|r|act|actual|real|measured")
_ESTIMATE = re.compile(r"(?<!not )(estim|stimat|substit|interpol|ersatz|geschatzt)|^est$")
_IS_ESTIMATE = "(is)?(estimated?|substituted?)(flag|indicator|read|reading)?"
_QUALITY = r".*quality.*|estimatedactual|actual(or)?estimated?|metodo.*|realestimado"
_REMARK = r".*(status|flag|type|method|source)|notes?|comments?|remarks?|ae"


def per_text(column: pl.Series, meaning: Callable[[str], Any]) -> NDArray[Any]:
    texts, codes = distinct(column)
    return np.array([meaning(text) for text in texts]).take(codes)


def role_of(text: str) -> str | None:
    said = names.words(text)
    if text.strip().upper() in ("A+", "A-", "+A", "-A"):
        return "export" if "-" in text else "import"
    role = next((role for role, words in _ROLE_WORDS.items() if re.search(words, said)), None)
    return "export" if role != "ignore" and names.is_export(text) else role


class Marks:
    def __init__(self, table: Table, intake: Intake, taken: set[int]) -> None:
        """`taken` are the columns that have another use."""
        self.table, self.intake = table, intake
        self.given = intake.options.channel_roles()
        keys = {i: names.key(name) for i, name in enumerate(table.names) if i not in taken}
        self.event = column_named(table, "(meter)?event(type)?")
        self.flags = {
            index: key
            for index, key in keys.items()
            if re.fullmatch(f"{_IS_ESTIMATE}|(is)?actual|{_QUALITY}|{_REMARK}", key)
            and index != self.event
        }
        named = [index for index, key in keys.items() if re.fullmatch(_CHANNEL, key)]
        by_content = [index for index, key in keys.items() if self._holds_channels(index, key)]
        self.channel = next(iter([i for i in named if i in by_content] + by_content + named), None)
        self._seen: dict[str, str | None] = {}

    def _holds_channels(self, index: int, key: str) -> bool:
        column = self.table.sample[str(index)]
        if column.dtype.is_nested() or re.search("tarif|rate|heat|name|address|note|plan", key):
            return False
        texts = [text for text in distinct(column)[0] if text.strip() and names.key(text) != key]
        if not 0 < len(texts) <= 12:
            return False
        roles = {self.given.get(text.strip().lower()) or role_of(text) for text in texts}
        if re.fullmatch(f"{_KIND}|{_CHANNEL}", key):
            return bool(roles - {None})
        # Under another name, such as a customer's segment, "solar" is no export.
        return "import" in roles and any(map(names.is_export, texts))

    def channels(self, chunk: pl.DataFrame, rows: Mask) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each row's channel and its index in ROLES. Only `rows` hold readings."""
        texts, codes = distinct(chunk[str(self.channel)])
        texts = [text.strip().lower() for text in texts]
        for code in np.flatnonzero(np.bincount(codes[rows])):
            if text := texts[code]:
                self._seen[text] = self.given.get(text) or role_of(text)
        unknown = [text for text, role in self._seen.items() if role is None]
        if unknown and len(self._seen) > 1:
            raise InputError(
                f"{self.table.name}: the channel {unknown[0]!r} may be taken or exported; give "
                f"each channel a role, as in --channels {unknown[0]}=import,OTHER=export "
                "(or net, or ignore)"
            )
        roles = [ROLES.index(self._seen.get(text) or "import") for text in texts]
        channels = [self.intake.channel(text or "import") for text in texts]
        return np.array(channels).take(codes), np.array(roles).take(codes)

    def estimated(self, chunk: pl.DataFrame, rows: Mask) -> Mask:
        estimated = np.zeros(chunk.height, np.bool_)
        for index, key in self.flags.items():
            column = chunk[str(index)]
            if column.dtype.is_nested() or column.null_count() == chunk.height:
                continue
            said = per_text(column, lambda text, key=key: _is_estimate(key, names.words(text)))  # type: ignore[misc]
            for row in np.flatnonzero((said < 0) & rows)[:1].tolist():
                raise InputError(
                    f"{self.table.name}, {self.table.place} {chunk['line'][row]}: "
                    f"{self.table.names[index].strip()!r} is {column[row]!r}, not true or false"
                )
            estimated |= said > 0
        return estimated

    def events(self, chunk: pl.DataFrame) -> NDArray[np.uint8]:
        if self.event is None:
            return np.zeros(chunk.height, np.uint8)
        codes = {event: code for code, event in enumerate(("", *EVENTS))} | {"null": 0, "none": 0}
        column = chunk[str(self.event)]
        return per_text(column, lambda t: codes.get(names.key(t), UNKNOWN_EVENT)).astype(np.uint8)


def _is_estimate(key: str, said: str) -> int:
    """1 or 0, or -1 if the column must say and does not."""
    if _ESTIMATE.search(said):
        return 1
    if re.fullmatch(_IS_ESTIMATE, key):
        return 1 if said in _YES | {"e"} else 0 if said in _NO or _ACTUAL.fullmatch(said) else -1
    if key in ("actual", "isactual"):
        return int(bool(said) and said in _NO)
    if re.fullmatch(_QUALITY, key):
        # Ausgrid's NA stands for non-actual.
        return int(bool(re.fullmatch(r"[esf]\d*", said)) or (key, said) == ("rowquality", "na"))
    # Under `type`, E may stand for electricity.
    return int(said == "e" and bool(re.search("status|flag|read|^ae$", key)))
