"""From a file, as its publisher wrote it, to a series."""

from groundswell.files.reading import read_series, read_table, read_with_others
from groundswell.files.source import describe_source

__all__ = ["describe_source", "read_series", "read_table", "read_with_others"]
