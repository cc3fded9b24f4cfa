import pandas as pd
import pytest

import slbench
from slbench.study.study import check_paths, write_predictions
from support.components import specs
from support.samples import ring


def test_a_workbook_is_refused_rather_than_filled_with_csv(tmp_path):
    with pytest.raises(slbench.InputError, match="no workbooks"):
        check_paths([tmp_path / "predictions.xlsx"], tmp_path / "data.csv")


def test_tsv_has_tabs_in_any_case_and_when_compressed(inline, tmp_path):
    report = slbench.run("raw", ring(), target="y", heads=specs("LeastSquares", "Quadratic"))
    for name in ("p.TSV", "p.tsv.gz"):
        write_predictions(report, tmp_path / name)
        assert pd.read_csv(tmp_path / name, sep="\t")["row"].tolist() == report.predictions()["row"].tolist()
