"""A file as text, in blocks of whole lines."""

from collections.abc import Iterator

from meterwatch.errors import InputError
from producers.files.sources import Source

BLOCK_CHARACTERS = 8 << 20
MAX_LINE_CHARACTERS = 1 << 20


class NoReadingsError(InputError):
    """A file is not meter data at all. One that was only found in a folder is passed over."""


def blocks(source: Source, encoding: str | None, size: int | None = None) -> Iterator[str]:
    try:
        with source.path.open(encoding=encoding or "utf-8-sig") as file:
            while block := file.read(size or BLOCK_CHARACTERS):
                rest = file.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{source.name}: a line is over {MAX_LINE_CHARACTERS:,} characters long"
                    )
                yield block + rest
    except UnicodeError:
        raise InputError(
            f"{source.name}: is not {encoding or 'UTF-8'} text; name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16"
        ) from None


def first_lines(source: Source, encoding: str | None) -> list[str]:
    return next(blocks(source, encoding, 1 << 16), "").removeprefix("\ufeff").split("\n")[:100]


def lines(source: Source, encoding: str | None) -> Iterator[str]:
    for block in blocks(source, encoding):
        yield from block.removeprefix("\ufeff").removesuffix("\n").split("\n")
