"""The models that accuracy.py compares, each with its default settings.

Run as a script, it fits one of them on a made-up 100,000 x 30 table and prints its peak memory.
"""

import sys

import numpy as np
import pandas as pd
from tables import dates_as_numbers

PEERS = ("catboost", "lightgbm", "linear")
LARGE = (100_000, 30)


def fit_predict(
    name: str, x: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, classify: bool, threads: int
) -> np.ndarray:
    """Return predicted values, or class probabilities."""
    role = "Classifier" if classify else "Regressor"
    categories = list(x.select_dtypes("category"))
    if name != "xlnn":
        x, test = dates_as_numbers(x), dates_as_numbers(test)
    if name == "xlnn":
        import torch

        import xlnn

        torch.set_num_threads(threads)
        model = getattr(xlnn, role)()
    elif name == "catboost":
        import catboost

        x, test = (t.assign(**{c: t[c].cat.codes + 1 for c in categories}) for t in (x, test))
        model = getattr(catboost, f"CatBoost{role}")(
            cat_features=categories, thread_count=threads, verbose=0, allow_writing_files=False
        )
    elif name == "lightgbm":
        import lightgbm

        x, test = (t.set_axis(range(t.shape[1]), axis=1) for t in (x, test))  # some names fail
        model = getattr(lightgbm, f"LGBM{role}")(n_jobs=threads, verbose=-1, random_state=0)
    else:
        model = _linear([c for c in x if c not in categories], categories, classify)
    model.fit(x, y)
    return model.predict_proba(test) if classify else np.ravel(model.predict(test))


def _linear(numbers: list[str], categories: list[str], classify: bool):
    from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    scale = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encode = ColumnTransformer([("numbers", scale, numbers), ("categories", one_hot, categories)])
    if classify:
        return make_pipeline(encode, LogisticRegressionCV(scoring="neg_log_loss", max_iter=300))
    ridge = make_pipeline(encode, RidgeCV(alphas=np.logspace(-3, 4, 15)))
    return TransformedTargetRegressor(ridge, transformer=StandardScaler())


def _peak_gigabytes(name: str, threads: int) -> float:
    import resource

    random = np.random.default_rng(0)
    x = random.normal(size=LARGE)
    y = (
        x[:, :10].sum(1)
        + 2 * np.sin(2 * x[:, 10])
        + x[:, 11] * x[:, 12]
        + random.normal(size=len(x))
    )
    frame = pd.DataFrame(x, columns=[f"x{i}" for i in range(x.shape[1])], copy=False)
    fit_predict(name, frame, y, frame[:20_000], False, threads)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


if __name__ == "__main__":
    print(_peak_gigabytes(sys.argv[1], int(sys.argv[2])))
