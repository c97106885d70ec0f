"""The weights of the n-grams by which a clause takes an order back."""

import json
from collections import Counter
from importlib.resources import files
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from fitting import corpus
from fitting.network import clause_rows
from reach_router.matching.judge.asides import ngrams

_LEAST_WEIGHT = 0.02  # smaller ones only take up room


def fit_asides() -> None:
    """On the rows that the network is fitted on, so that the judge learns how far to trust both."""
    groups = [clause_rows(0, held_out=False), *(one for one in corpus.catalogues() if not one.held_out)]
    pieces = [piece for group in groups for row in group.rows for piece in row.pieces]
    clauses = [
        (ngrams(piece.text), piece.role == "!back") for piece in pieces if piece.role in ("~", "!back")
    ]
    counts = Counter(gram for grams, _ in clauses for gram in grams)
    columns = DictVectorizer()
    rows = columns.fit_transform([{gram: 1 for gram in grams if counts[gram] > 1} for grams, _ in clauses])
    # Every clause has the n-gram "^", which stands for the constant.
    model = LogisticRegression(class_weight="balanced", fit_intercept=False, max_iter=500)
    model.fit(rows, [takes_back for _, takes_back in clauses])
    weights = zip(columns.get_feature_names_out(), model.coef_[0], strict=True)
    kept = {gram: round(weight, 2) for gram, weight in weights if abs(weight) >= _LEAST_WEIGHT}
    path = Path(str(files("reach_router.matching.judge"))) / "asides.json"
    path.write_text(json.dumps(kept, ensure_ascii=False, separators=(",", ":")), encoding="utf-8")
