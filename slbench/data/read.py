"""A file as a table."""

from pathlib import Path

import pandas as pd


def read_table(path: Path) -> pd.DataFrame:
    """One row for each data row of the file."""
    if path.suffix.lower() == ".arff":
        import arff

        content = arff.loads(path.read_text(encoding="utf-8"))
        table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
        return table.astype({n: "category" for n, kind in content["attributes"] if isinstance(kind, list)})
    if path.suffix.lower() in (".parquet", ".pq"):
        return pd.read_parquet(path).reset_index(drop=True)
    return pd.read_csv(path, sep="\t" if path.suffix.lower() == ".tsv" else ",")
