"""The paper's three classifiers on one sample: here, and in WEKA."""

import lzma
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ipmviz.analysis.learning.features import feature_rows
from ipmviz.classify.evaluation.cross_validation import call, prepare_entries, score_entries
from ipmviz.parallel import Pool

SAMPLE = Path(__file__).parent.parent / "tests" / "cases" / "weka" / "sample.csv.xz"
JAR = Path("/usr/share/java/weka.jar")
_BAYES = "weka.classifiers.bayes"
_CLASSIFIERS = [
    f"{_BAYES}.NaiveBayes",
    f"{_BAYES}.BayesNet -D -Q {_BAYES}.net.search.local.TAN -E {_BAYES}.net.estimate.SimpleEstimator",
    "weka.classifiers.trees.RandomForest -I 10",
]


def read_sample() -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(SAMPLE, dtype={"call": "category"}).rename(columns={"source": "rank", "destination": "peer"})
    return feature_rows(table), pd.factorize(table["code"], sort=True)[0]


def ours() -> None:
    rows, labels = read_sample()
    entries = prepare_entries(rows, labels, np.arange(len(rows)), 5, 0)
    folds = [partial(score_entries, name, entries, fold, 0) for name in ("forest", "tan", "nb") for fold in range(5)]
    Pool().map("Cross-validating", call, folds)


def installed() -> bool:
    return JAR.exists() and shutil.which("java") is not None


def theirs(folder: Path) -> None:
    def java(words: str) -> bytes:
        return subprocess.run(["java", "-cp", JAR, *words.split()], cwd=folder, capture_output=True, check=True).stdout

    (folder / "sample.csv").write_bytes(lzma.decompress(SAMPLE.read_bytes()))
    (folder / "sample.arff").write_bytes(java("weka.core.converters.CSVLoader sample.csv"))
    java("weka.filters.supervised.attribute.Discretize -R first-last -c last -i sample.arff -o cut.arff")
    for classifier in _CLASSIFIERS:
        name, _, options = classifier.partition(" ")
        if b"Stratified cross-validation" not in java(f"{name} -t cut.arff -x 5 -v -o {options}"):
            raise RuntimeError(f"WEKA did not cross-validate {name}")
