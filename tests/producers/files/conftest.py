import polars as pl
import pytest

from meterwatch.errors import InputError
from producers.files import ReadOptions, read_kept


class Files:
    """Writes small files and reads them as `convert` does."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, content, name="home.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def frame(self, *contents, read=read_kept, **options):
        paths = [self.write(c) if isinstance(c, str | bytes) else c for c in contents]
        frames = list(read(paths, ReadOptions(**options)))
        return pl.concat(frames) if frames else pl.DataFrame()

    def rows(self, *contents, show=("start", "kwh"), **options):
        """The chosen columns, with `start` as its month, day and time in UTC."""
        frame = self.frame(*contents, **options)
        if frame.is_empty():
            return []
        frame = frame.with_columns(pl.col("start").dt.strftime("%m-%d %H:%M"))
        return frame[show].to_list() if isinstance(show, str) else frame.select(show).rows()

    def refusal(self, *contents, **options):
        with pytest.raises(InputError) as caught:
            self.frame(*contents, **options)
        return str(caught.value).replace(f"{self.folder}/", "")


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
