"""The real tables and texts under SLBENCH_DATA, as a user would hold them: a data frame and a few options.

Only columns that follow from the target are removed. IDs stay, and nobody says which rows belong together.
"""

import json
import os
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from slbench.tables.read import read_table

RealSet = tuple[pd.DataFrame, dict]

OTHER_OUTCOMES = (
    "SUM FIBR_PREDS PREDS_TAH JELUD_TAH FIBR_JELUD A_V_BLOK OTEK_LANC RAZRIV DRESSLER ZSN REC_IM P_IM_STEN"
)


def folder() -> Path:
    return Path(os.environ.get("SLBENCH_DATA") or sys.exit("Name the datasets' folder in SLBENCH_DATA."))


def table(path: str, target: str, *remove: str, no_header: bool = False, **options: str) -> RealSet:
    rows = read_table(folder() / path, no_header=no_header).drop(columns=list(remove))
    rows.attrs = {}
    return rows, {"target": target, **options}


def steel_plates() -> RealSet:
    faults = [f"V{number}" for number in range(28, 34)]
    rows, _ = table("tabular/1504_steel-plates-fault.arff", "Class", "Class")
    fault = rows[faults].idxmax(axis=1).where(rows[faults].any(axis=1), "other")
    return rows.drop(columns=faults).assign(fault=fault), {"target": "fault"}


def lines(*paths: str, encoding: str = "utf-8") -> list[str]:
    texts = ((folder() / "text" / path).read_bytes().decode(encoding) for path in paths)
    return [line for text in texts for line in text.rstrip("\n").split("\n")]


def texts(text: list, label: list, **others: list) -> RealSet:
    return pd.DataFrame({**others, "text": text, "label": label}), {"target": "label", "text": "text"}


def labelled_lines(path: str, encoding: str) -> RealSet:
    parts = [line.partition(" ") for line in lines(path, encoding=encoding)]
    return texts([text for *_, text in parts], [label.partition(":")[0] for label, *_ in parts])


def two_files(text: str, labels: str) -> RealSet:
    return texts(lines(text), [f"class {label}" for label in lines(labels)])


def rotten_tomatoes() -> RealSet:
    good, bad = (lines(f"rotten-tomatoes/rt-polarity.{end}", encoding="latin-1") for end in ("pos", "neg"))
    return texts(good + bad, ["good"] * len(good) + ["bad"] * len(bad))


def long_reviews() -> RealSet:
    with tarfile.open(folder() / "text/movie-reviews-long/review_polarity.tar.gz") as archive:
        files = [member for member in archive if member.name.endswith(".txt")]
        reviews = [archive.extractfile(member).read().decode("latin-1") for member in files]
    return texts(reviews, [Path(member.name).parent.name for member in files])


def clinc() -> RealSet:
    pairs = json.loads((folder() / "text/clinc/data_full.json").read_text())["train"]
    domains = json.loads((folder() / "text/clinc/domains.json").read_text())
    domain_of = {intent: domain for domain, intents in domains.items() for intent in intents}
    return texts([text for text, _ in pairs], [domain_of[intent] for _, intent in pairs])


def abstracts() -> RealSet:
    rows = pd.DataFrame(map(json.loads, lines("csabstruct/train.jsonl"))).explode(["sentences", "labels"])
    return texts(list(rows.sentences), list(rows.labels), abstract=[f"A{at}" for at in rows.index])


TABLES: dict[str, Callable[[], RealSet]] = {
    "abalone": partial(table, "tabular/abalone-regression.arff", "Class_Rings"),
    "airfoil": partial(table, "tabular/airfoil/airfoil_self_noise.dat", "Pressure"),
    "bank-additional": partial(table, "user-files/bank-additional.csv", "y", "duration"),
    "bank-marketing": partial(table, "tabular/1461_bank-marketing.arff", "Class"),
    "brazil-rent": partial(
        table, "tabular/brazil-rent/houses_to_rent_v2.csv", "rent amount", "total", "fire insurance"
    ),
    "cal-housing": partial(table, "tabular/cal_housing.arff", "medianHouseValue"),
    "caravan": partial(table, "tabular/caravan/Caravan.csv", "Purchase"),
    "cmc": partial(table, "tabular/23_cmc.arff", "Contraceptive_method_used"),
    "compas": partial(table, "subpopulation/compas/propublica_data_for_fairml.csv", "Two_yr_Recidivism"),
    "concrete": partial(table, "tabular/concrete.csv", "strength"),
    "coupon": partial(table, "tabular/coupon/in-vehicle-coupon-recommendation.csv", "Y"),
    "cps88-wages": partial(table, "tabular/cps88-wages/CPS1988.csv", "wage"),
    "cpu-act": partial(table, "tabular/197_cpu_act.arff", "usr"),
    "credit-approval": partial(table, "tabular/29_credit-approval.arff", "class"),
    "credit-default": partial(
        table, "tabular/credit-default/UCI_Credit_Card.csv", "default.payment.next.month"
    ),
    "credit-g": partial(table, "tabular/31_credit-g.arff", "class"),
    "diabetes": partial(table, "tabular/37_diabetes.arff", "class"),
    "earthquakes": partial(table, "sphere/earthquakes/earthquakes.csv", "Depth"),
    "energy": partial(table, "user-files/ENB2012_data.xlsx", "Y1", "Y2"),
    "fbis": partial(table, "user-files/fbis.wc.sparse.arff", "CLASS_LABEL"),
    "fiat-500": partial(
        table, "tabular/fiat-500/automobile_dot_it_used_fiat_500_in_Italy_dataset_filtered.csv", "price"
    ),
    "fish-toxicity": partial(table, "tabular/fish-toxicity/qsar_fish_toxicity.csv", "LC50"),
    "heloc": partial(table, "tabular/heloc/heloc_dataset_v1.csv", "RiskPerformance"),
    "hr-job-change": partial(table, "tabular/hr-job-change/aug_train.csv", "target"),
    "kin8nm": partial(table, "tabular/189_kin8nm.arff", "y"),
    "kr-vs-kp": partial(table, "tabular/3_kr-vs-kp.arff", "class"),
    "law-school": partial(table, "subpopulation/law-school/law_school_clean.csv", "pass_bar"),
    "letter": partial(table, "tabular/6_letter.arff", "class"),
    "mfeat-morphological": partial(table, "tabular/18_mfeat-morphological.arff", "class"),
    "miami-housing": partial(table, "tabular/miami-housing/miami-housing.csv", "SALE_PRC"),
    "mice-protein": partial(
        table, "tabular/mice-protein/Data_Cortex_Nuclear.csv", "class", "Genotype", "Treatment", "Behavior"
    ),
    "myocardial": partial(table, "tabular/myocardial/MI.csv", "LET_IS", *OTHER_OUTCOMES.split()),
    "online-shoppers": partial(table, "tabular/online-shoppers/online_shoppers_intention.csv", "Revenue"),
    "optdigits": partial(table, "tabular/28_optdigits.arff", "class"),
    "ozone": partial(table, "tabular/ozone/eighthr.data", "74", no_header=True),
    "phoneme": partial(table, "tabular/1489_phoneme.arff", "Class"),
    "protein": partial(table, "tabular/protein/CASP.csv", "y"),
    "puma8nh": partial(table, "tabular/225_puma8NH.arff", "thetadd3"),
    "qsar-biodeg": partial(table, "tabular/1494_qsar-biodeg.arff", "Class"),
    "seismic-bumps": partial(table, "tabular/seismic-bumps/seismic-bumps.csv", "class"),
    "spambase": partial(table, "tabular/44_spambase.arff", "class"),
    "splice": partial(table, "tabular/splice/splice.arff", "Class"),
    "steel-plates": steel_plates,
    "student-dropout": partial(table, "tabular/student-dropout/data.csv", "Target"),
    "vehicle": partial(table, "tabular/54_vehicle.arff", "Class"),
}
TEXTS: dict[str, Callable[[], RealSet]] = {
    "abstracts": abstracts,
    "banking77": partial(table, "text/banking77/train.csv", "category", text="text"),
    "clinc": clinc,
    "counterfactual-de": partial(
        table, "text/counterfactual-de/DE_train.tsv", "is_counterfactual", text="sentence"
    ),
    "emobank": partial(table, "text/emobank/emobank.csv", "V", "split", "A", "D", text="text"),
    "fomc": partial(table, "text/fomc/lab-manual-combine-train-5768.xlsx", "label", text="sentence"),
    "long-reviews": long_reviews,
    "reuters-corn": partial(table, "user-files/ReutersCorn-test.arff", "class-att", text="Text"),
    "rotten-tomatoes": rotten_tomatoes,
    "sst2": partial(labelled_lines, "sst2-sentences/stsa.binary.train", "utf-8"),
    "stackoverflow": partial(
        two_files,
        "stackoverflow-titles/title_StackOverflow.txt",
        "stackoverflow-titles/label_StackOverflow.txt",
    ),
    "trec": partial(labelled_lines, "trec/TREC.train", "latin-1"),
    "tweet-emotion": partial(two_files, "tweet-emotion/train_text.txt", "tweet-emotion/train_labels.txt"),
}
