"""Rows of results, as text for a terminal."""

from collections.abc import Mapping, Sequence

Rows = Sequence[Mapping[str, object]]


def table_text(rows: Rows) -> str:
    cells = [list(rows[0])]
    cells += [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in r.values()] for r in rows]
    return aligned(cells)


def aligned(cells: Sequence[Sequence[str]]) -> str:
    """The first column is set to the left, and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([line[0].ljust(first), *map(str.rjust, line[1:], others)]) for line in cells
    )
