"""Turns paths into plain files: walks folders, keeps pipes, and expands archives within a limit."""

import gzip
import os
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile, mkstemp
from typing import IO

from meterwatch.errors import InputError

# Meter data compresses 5 to 50 times. A bomb reaches 1,000 times at each level.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 32 << 20
MAX_DEPTH = 3
MAX_MEMBERS = 100_000
# What the standard library raises for a damaged archive.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, UnicodeError)

_DOCUMENTS = {".md", ".pdf", ".doc", ".docx", ".htm", ".html", ".png", ".jpg", ".toml", ".yaml"}
_DOCUMENTS |= {".xsl", ".xslt", ".xsd"}
_DATA = {".csv", ".tsv", ".txt", ".dat", ".parquet", ".jsonl", ".ndjson", ".json", ".xml"}
_DATA |= {".xlsx", ".xlsm", ".xls", ".ods", ".gz", ".zip"}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin"}
_OTHER_ARCHIVES = (b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")


@dataclass(frozen=True)
class Source:
    name: str  # as the user would name it, through any archive
    path: Path  # where its bytes are
    named: bool  # by the user, not found in a folder or an archive
    head: bytes = b""
    workbook: bool = False

    @property
    def stem(self) -> str:
        name = PurePosixPath(self.name)
        while name.suffix.lower() in _DATA:
            name = name.with_suffix("")
        return name.name


@dataclass
class _Allowance:
    """How far one file may expand, over all its levels."""

    name: str
    packed: Callable[[], int]
    used: int = 0

    def take(self, size: int) -> None:
        self.used += size
        if self.used > FREE_EXPANSION_BYTES + MAX_EXPANSION * self.packed():
            raise InputError(
                f"{self.name}: expands to more than {MAX_EXPANSION} times its size, which is the "
                "limit; if it really is meter data, unpack it first"
            )


def find_sources(paths: Sequence[Path], scratch: Path) -> Iterator[Source]:
    """Every plain file that the paths stand for. Archives are expanded under `scratch`."""
    for path in map(Path, paths):
        if str(path) == "-" or path.is_fifo():
            name = "stdin" if str(path) in ("-", "/dev/stdin") else str(path)
            found = [Source(name, Path(_kept_pipe(path).name), named=True)]
        elif path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            wanted = (file for file in files if _may_hold_data(file.relative_to(path).as_posix()))
            found = [Source(file.as_posix(), file, named=False) for file in wanted]
            if not found:
                raise InputError(f"{path}: holds no data files")
        elif path.is_file():
            found = [Source(path.as_posix(), path, named=True)]
        else:
            raise InputError(f"{path}: no such file or folder")
        for source in found:
            size = source.path.stat().st_size
            try:
                yield from _expand(source, scratch, _Allowance(source.name, size.__int__), 0)
            except DAMAGE as error:
                raise InputError(f"{source.name}: cannot be opened: {error}") from None


@cache
def _kept_pipe(path: Path) -> IO[bytes]:
    """A pipe gives its bytes once, and telling what a file holds takes more than one look."""
    kept = NamedTemporaryFile(prefix="meterwatch-")  # noqa: SIM115
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as pipe:
        shutil.copyfileobj(pipe, kept)
    kept.flush()
    return kept


def _may_hold_data(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
    readme = path.name.lower().startswith(("readme", "read_me", "licen", "_success"))
    return not (hidden or readme or path.suffix.lower() in _DOCUMENTS)


def _expand(source: Source, scratch: Path, allowance: _Allowance, depth: int) -> Iterator[Source]:
    with source.path.open("rb") as file:
        source = replace(source, head=file.read(512))
    if source.head.startswith(_OTHER_ARCHIVES) or source.head[257:262] == b"ustar":
        raise InputError(f"{source.name}: only zip and gzip archives are read; unpack it first")
    if not source.head.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")):
        yield replace(source, workbook=source.head.startswith(b"\xd0\xcf\x11\xe0"))
    elif depth == MAX_DEPTH:
        raise InputError(f"{source.name}: archives are nested more than {MAX_DEPTH} deep")
    elif source.head.startswith(b"PK"):
        yield from _expand_zip(source, scratch, allowance, depth)
    else:
        with source.path.open("rb") as file, gzip.GzipFile(fileobj=file) as stream:
            # Judged by the bytes consumed so far, a bomb fails in its first moments.
            whole = allowance.packed
            allowance.packed = whole if depth else file.tell
            path = _copy(stream, scratch, allowance)
            allowance.packed = whole
        yield from _expand(replace(source, path=path), scratch, allowance, depth + 1)


def _expand_zip(
    source: Source, scratch: Path, allowance: _Allowance, depth: int
) -> Iterator[Source]:
    with zipfile.ZipFile(source.path) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        if len(members) > MAX_MEMBERS:
            raise InputError(f"{source.name}: holds more than {MAX_MEMBERS:,} files")
        # zipfile never gives more than a member declares.
        allowance.take(sum(member.file_size + 512 for member in members))
        if _WORKBOOK_PARTS & set(archive.namelist()):
            yield replace(source, workbook=True)
            return
        members = [m for m in members if not m.is_dir() and _may_hold_data(m.filename)]
        for member in members:
            name = f"{source.name}/{member.filename}"
            try:
                with archive.open(member) as stream:
                    path = _copy(stream, scratch, None)
            except RuntimeError:
                raise InputError(
                    f"{name}: has a password or an unusual compression; unpack it first"
                ) from None
            inner = Source(name, path, named=source.named and len(members) == 1)
            yield from _expand(inner, scratch, allowance, depth + 1)


def _copy(stream: IO[bytes] | BufferedIOBase, scratch: Path, allowance: _Allowance | None) -> Path:
    descriptor, name = mkstemp(dir=scratch)
    with os.fdopen(descriptor, "wb") as file:
        while block := stream.read(1 << 20):
            if allowance:
                allowance.take(len(block))
            file.write(block)
    return Path(name)
