"""Fit one model from each family on a problem's training rows, and score it on the rest."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from .._support.checks import require_memory
from .._support.html import for_notebook, number, render
from ..explain.explainer import WITHOUT_LABELS, Explainer
from ..learning.classifier import LearnedKernelClassifier
from ..learning.regressor import LearnedKernelRegressor
from ..vote import Vote
from ..weights.rule import NotAVoteError
from .encoding import MAX_CATEGORIES, make_encoder
from .problem import Problem
from .reliance import Reliance, find_reliance
from .scores import Record, best_of, outputs, quietly, score_table

BAG_ROWS = 50_000
YOURS = "your model"
KERNEL = "learned kernel"


@dataclass(frozen=True, repr=False)
class Models:
    problem: Problem
    fitted: dict[str, Any]
    explainers: dict[str, Explainer]  # of those that have a vote
    reasoners: dict[str, Explainer]  # of those that have reasons, which need no vote
    records: dict[str, Record]
    notes: list[str]
    your_model: str  # its class's name

    @cached_property
    def classes(self) -> np.ndarray:
        return np.unique(self.problem.data.y_train)

    @property
    def scores(self) -> pd.DataFrame:
        return score_table(self.records)

    @cached_property
    def best(self) -> str:
        """Among the models with a vote, by held-out RMSE or log loss."""
        return best_of({name: self.records[name] for name in self.explainers})

    @property
    def answering(self) -> str:
        """The user's own model if there is one, and otherwise the best."""
        return YOURS if YOURS in self.fitted else self.best

    @property
    def has_no_skill(self) -> bool:
        return not self.records[self.answering].has_skill

    @cached_property
    def reliance(self) -> Reliance:
        """What the answering model relies on."""
        name = self.answering
        return find_reliance(self.fitted[name], self.records[name], self.problem)

    def rivals(self, name: str) -> list[str]:
        """The other models that have skill, and are not clearly worse than this one."""
        return [
            other
            for other, record in self.records.items()
            if other != name and record.has_skill and not record.is_worse_than(self.records[name])
        ]

    def title(self, name: str) -> str:
        return f"{YOURS} ({self.your_model})" if name == YOURS else name

    def in_words(self, name: str) -> str:
        return self.title(name) if name == YOURS else f"the {name} model"

    @quietly()
    def vote(self, name: str, cases: pd.DataFrame, position: int | None) -> Vote:
        """For the class at this position, under its own name even if the model knows a number."""
        explain = self.explainers[name]
        if position is None:
            return explain(cases)
        vote = explain(cases, explain.model.classes_[position])
        classes = self.classes
        targets = self.problem.data.y_train.to_numpy()
        return replace(
            vote,
            training=replace(vote.training, targets=targets, classes=classes),
            explained_class=classes[[position] * len(vote)],
            output=f"{vote.output.rpartition(' class ')[0]} class {classes.tolist()[position]!r}",
        )

    def predict(self, cases: pd.DataFrame, name: str | None = None) -> np.ndarray:
        """A model's numbers, or its probability of each class. By default, the answering one's."""
        return outputs(self.fitted[name or self.answering], cases)

    def html(self) -> str:
        rounded = self.scores.map(lambda score: number(float(f"{score:.3g}")), na_action="ignore")
        return render("models", models=self, scores=rounded.rename(index=self.title))

    def _repr_html_(self) -> str:
        return for_notebook(self.html())

    def __repr__(self) -> str:
        return f"Models({', '.join(self.explainers)})"


def require_earlier_step(result: Any, step: str) -> None:
    if result is None:
        raise ValueError(f"{step} did not finish. Put that right, and run the cells from there on.")


def fit_models(problem: Problem, your_model: Any = None) -> Models:
    """Fit a linear model, k-NN, a forest, boosting and the learned kernel, and score them.

    Parameters
    ----------
    problem : Problem
        From `understand`.
    your_model : estimator, optional
        It is refitted, so that it has not seen the held-out rows, and then gives the answers. A
        Pipeline, or a search over one, gets the raw columns. Anything else gets them encoded.

    Returns
    -------
    Models
        Shows the held-out `scores`. `best` names the best model and `answering` the one that
        answers. `explainers` has an Explainer for each model with a vote.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from learned_kernel.own_data import understand
    >>> table = load_diabetes(as_frame=True).frame[["bmi", "s5", "target"]]
    >>> models = fit_models(understand(table, "target"), Ridge())
    >>> models.answering, models.has_no_skill
    ('your model', False)
    """
    require_earlier_step(problem, "Reading the table")
    data = problem.data
    notes = []
    width = sum(MAX_CATEGORIES if kind == "text" else 2 for kind in problem.kinds.values())
    require_memory("The encoded table", len(data.X_train), width, "Drop some columns.", copies=4)
    if your_model is not None and is_classifier(your_model) != problem.classify:
        needed = "classifier" if problem.classify else "regressor"
        raise ValueError(f"This target needs a {needed}. Change your model, or set task=.")
    if your_model is not None and _is_frozen(your_model):
        raise ValueError(
            "A frozen model cannot be refitted, so it may have seen the rows that it would be "
            "tested on. Give it without FrozenEstimator, or explain it as it is with Explainer."
        )

    fitted = _fit_all(problem, your_model)
    explainers = {}
    without_vote = {}
    for name, (model, X, y) in fitted.items():
        try:
            explainers[name] = Explainer(model, X, y)
        except NotAVoteError as refusal:
            cause = str(refusal).removesuffix(f" {WITHOUT_LABELS}")  # which is for programmers
            notes.append(f"No vote for {name}: {cause}")
            with suppress(NotAVoteError):  # its answers are random, or depend on the other rows
                without_vote[name] = Explainer(model, X)
    held_out = problem.held_out()[0]
    return Models(
        problem=problem,
        fitted={name: model for name, (model, _, _) in fitted.items()},
        explainers=explainers,
        reasoners=explainers | without_vote,
        records={name: Record(model, held_out, problem) for name, (model, _, _) in fitted.items()},
        notes=notes,
        your_model=_class_name(your_model),
    )


def _is_frozen(model: Any) -> bool:
    parts = [model, *model.get_params().values()]
    return any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in parts)


def _takes_raw(model: Any) -> bool:
    inner = getattr(model, "estimator", model)
    return isinstance(inner, Pipeline | LearnedKernelRegressor | LearnedKernelClassifier)


def _class_name(model: Any) -> str:
    if isinstance(model, Pipeline):
        return _class_name(model[-1])
    name = type(model).__name__
    return _class_name(model.estimator) if name.endswith("SearchCV") else name


def _fit_all(problem: Problem, your_model: Any) -> dict[str, tuple]:
    """Each fitted model, with the rows and labels that it was given."""
    kinds = problem.kinds
    X = problem.data.X_train
    y = problem.data.y_train
    encoder = FrozenEstimator(make_encoder(kinds).fit(X))
    encoded = encoder.transform(X)
    fitted = {}
    if your_model is not None:
        fitted[YOURS] = _fit_yours(your_model, encoder, X, y, kinds)
    for name, model in _defaults(problem).items():
        fitted[name] = make_pipeline(encoder, model.fit(encoded, y)), X, y
    kernel = LearnedKernelClassifier() if problem.classify else LearnedKernelRegressor()
    # As categories, or it would decide again what the text holds.
    # They declare the other cases' values too, or it would refuse a 42 among words.
    others = (problem.data.X_test, problem.new)
    levels = X.astype(
        {name: _as_category(name, X, *others) for name in kinds if kinds[name] == "text"}
    )
    groups = problem.training_groups
    is_grouped = problem.roles.groups and np.ptp(groups)
    fitted[KERNEL] = kernel.fit(levels, y, groups=groups if is_grouped else None), X, y
    return fitted


def _as_category(name: str, *tables: pd.DataFrame) -> pd.CategoricalDtype:
    values = pd.Series(np.concatenate([table[name].to_numpy(object) for table in tables]))
    return pd.CategoricalDtype(values.dropna().unique())


def _fit_yours(model: Any, encoder: Any, X: pd.DataFrame, y: pd.Series, kinds: dict) -> tuple:
    if "XGB" in repr(model) and is_classifier(model):  # it takes only classes numbered from 0
        y = pd.Series(np.unique(y, return_inverse=True)[1], y.index)
    # An SVC can score pairs of classes. It makes the same decisions if it scores each class.
    shapes = [name for name in model.get_params() if name.endswith("decision_function_shape")]
    model = clone(model).set_params(**dict.fromkeys(shapes, "ovr")) if shapes else clone(model)
    if not _takes_raw(model):
        return make_pipeline(encoder, model).fit(X, y), X, y
    try:
        return model.fit(X, y), X, y
    except (TypeError, ValueError) as error:
        raw = [f"{name!r} holds {kind} values" for name, kind in kinds.items() if kind != "number"]
        raw += [f"{name!r} has gaps" for name in X.columns[X.isna().any()]]
        raise ValueError(
            f"Your pipeline failed on the raw columns ({'; '.join(raw) or 'all numbers'}). "
            f"Encode or drop what it cannot take. It said: {str(error).splitlines()[0]}"
        ) from error


def _defaults(problem: Problem) -> dict[str, Any]:
    y = problem.data.y_train
    k = min(30, round(np.sqrt(len(y))))
    forest = {
        "min_samples_leaf": 5,
        "max_samples": min(len(y), BAG_ROWS),
        "n_jobs": -1,
        "random_state": 0,
    }
    boosting = {"min_samples_leaf": int(np.clip(len(y) // 20, 2, 20)), "random_state": 0}
    if not problem.classify:
        return {
            "linear": RidgeCV(np.logspace(-2, 4, 13)),
            "k-NN": KNeighborsRegressor(k),
            "forest": ensemble.RandomForestRegressor(max_features=0.4, **forest),
            "boosting": ensemble.HistGradientBoostingRegressor(**boosting),
        }
    # Early stopping sets rows of every class aside, which a rare class cannot spare.
    stopping = "auto" if y.value_counts().min() >= 10 else False
    solver = "newton-cholesky" if y.nunique() == 2 else "newton-cg"
    return {
        "linear": LogisticRegression(solver=solver, tol=1e-10 if y.nunique() == 2 else 1e-7),
        "k-NN": KNeighborsClassifier(k),
        "forest": ensemble.RandomForestClassifier(**forest),
        "boosting": ensemble.HistGradientBoostingClassifier(early_stopping=stopping, **boosting),
    }
