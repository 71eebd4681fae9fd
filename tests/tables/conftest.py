import pytest

from hedgeprobe.tables.options import ReadOptions
from hedgeprobe.tables.reading import read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Saves text or bytes as data.csv, and gives its columns as lists. Extra keywords are file options."""

    path = tmp_path_factory.mktemp("read") / "data.csv"

    def run(content, named=(), text=(), times=(), only=False, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(
            path, named=named, text=text, times=times, only=only, options=ReadOptions(**options)
        )
        return table.to_dict(as_series=False)

    return run
