"""Packs data, style and scripts into one file.

Users' text travels only inside the compressed data, and the scripts show it only as text. The
page's policy lets nothing else run and nothing be fetched.
"""

import gzip
import hashlib
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from string import Template

import msgspec

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("basics", "series", "charts", "evidence", "table", "main")


def render(data: Mapping[str, object]) -> bytes:
    script = "\n".join((_ASSETS / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    style = (_ASSETS / "page.css").read_text("utf-8")
    packed = gzip.compress(msgspec.json.encode(data), 4, mtime=0)
    page = Template((_ASSETS / "page.html").read_text("utf-8")).substitute(
        script=script,
        script_hash=_digest(script),
        style=style,
        style_hash=_digest(style),
        data=b64encode(packed).decode(),
    )
    return page.encode()


def _digest(text: str) -> str:
    return b64encode(hashlib.sha256(text.encode()).digest()).decode()
