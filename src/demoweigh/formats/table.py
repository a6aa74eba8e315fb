"""A CSV or Parquet file with a row for each step, and a column that names the episode."""

from pathlib import Path

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.formats.arrow import parquet_images, read_parquet
from demoweigh.formats.flat import assemble_flat
from demoweigh.formats.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Dataset:
    if path.suffix.lower() != ".parquet":
        from demoweigh.formats.csv_columns import csv_columns

        return assemble_flat(path, csv_columns(path, options), options).finish("csv")
    columns = read_parquet(path)
    rows = np.array([column.shape[0] for column in columns.values()][:1])
    return assemble_flat(path, columns, options, parquet_images(path, [path], rows)).finish("parquet")
