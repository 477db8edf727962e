"""A table, whatever held it: its column names, and its rows in bounded chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from meterwatch.errors import InputError
from producers.files.sources import Source

CHUNK_CELLS = 1 << 20
SAMPLE_ROWS = 2000

# Says how well a row would serve as the header; 0 if it would not.
HeaderScore = Callable[[Sequence[str]], int]


@dataclass
class Table:
    name: str
    stem: str
    format: str
    names: list[str]
    # Columns are named "0", "1" and so on by position, and "line".
    chunks: Callable[[], Iterator[pl.DataFrame]]
    title: Sequence[str] = ()  # the cells above the header
    separator: str = ""
    place: str = "line"
    wide_names: Sequence[str] = ()  # the header as written, if a row held many readings

    @cached_property
    def sample(self) -> pl.DataFrame:
        empty = pl.DataFrame(schema={str(i): pl.String for i in range(len(self.names))})
        return next(self.chunks(), empty).head(SAMPLE_ROWS)


def find_header(rows: Sequence[Sequence[str]], score: HeaderScore) -> tuple[int, int]:
    """The best score and its row. With none, the first of the fullest rows, to show the user."""
    scores = [score(row) if any(row) else 0 for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return max(scores), (scores.index(max(scores)) if any(scores) else filled.index(max(filled)))


def by_position(frame: pl.DataFrame, first_line: int) -> pl.DataFrame:
    named = frame.rename({name: str(index) for index, name in enumerate(frame.columns)})
    return named.with_row_index("line", first_line)


def frame_table(frame: pl.DataFrame, name: str = "the frame") -> Table:
    def chunks() -> Iterator[pl.DataFrame]:
        return by_position(frame, 1).iter_slices(chunk_rows(frame.width))

    return Table(name, "meter", "frame", frame.columns, chunks, place="row")


def parquet_table(source: Source) -> Table:
    def damaged(error: BaseException) -> InputError:
        return InputError(f"{source.name}: is not valid Parquet: {str(error).splitlines()[0]}")

    def chunks() -> Iterator[pl.DataFrame]:
        line = 1
        try:
            for frame in scan.collect_batches(chunk_size=chunk_rows(len(names))):
                yield by_position(frame, line)
                line += frame.height
        except pl.exceptions.PolarsError as error:
            raise damaged(error) from None

    try:
        scan = pl.scan_parquet(source.path.absolute(), glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        table = Table(source.name, source.stem, "Parquet", names, chunks, place="row")
        table.sample = by_position(scan.head(SAMPLE_ROWS).collect(), 1)
    except pl.exceptions.PolarsError as error:
        raise damaged(error) from None
    return table


def chunk_rows(columns: int) -> int:
    return max(CHUNK_CELLS // max(columns, 4), 1)
