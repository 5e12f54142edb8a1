"""From a file, as its publisher wrote it, to a series."""

from groundswell.files.reading import read_series, read_table
from groundswell.files.source import describe_source

__all__ = ["describe_source", "read_series", "read_table"]
