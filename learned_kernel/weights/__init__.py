"""One rule per family of models. To add a family, write its file and give it a line below."""

from typing import Any

from .boosting.lightgbm import LightGBM
from .boosting.sklearn import GradientBoosting, HistGradientBoosting
from .boosting.xgboost import XGBoost
from .kernel import GaussianProcess, KernelRidge, OwnMachine
from .linear import ElasticNet, LeastSquares, Logistic
from .neighbors import Neighbors
from .rule import NotAVoteError, Rule
from .svm import SupportVectors
from .trees import Trees

# Classes go by package and name, so that no optional library has to be imported.
RULES: list[tuple[type[Rule], str, str]] = [
    (LeastSquares, "sklearn", "LinearRegression Ridge RidgeCV RidgeClassifier RidgeClassifierCV"),
    (ElasticNet, "sklearn", "Lasso LassoCV ElasticNet ElasticNetCV"),
    (Logistic, "sklearn", "LogisticRegression"),
    (Neighbors, "sklearn", "KNeighborsRegressor KNeighborsClassifier"),
    (Trees, "sklearn", "DecisionTreeRegressor RandomForestRegressor ExtraTreesRegressor"),
    (Trees, "sklearn", "DecisionTreeClassifier RandomForestClassifier ExtraTreesClassifier"),
    (GradientBoosting, "sklearn", "GradientBoostingRegressor GradientBoostingClassifier"),
    (HistGradientBoosting, "sklearn", "HistGradientBoostingRegressor"),
    (HistGradientBoosting, "sklearn", "HistGradientBoostingClassifier"),
    (LightGBM, "lightgbm", "LGBMRegressor LGBMClassifier"),
    (XGBoost, "xgboost", "XGBRegressor XGBClassifier"),
    (KernelRidge, "sklearn", "KernelRidge"),
    (GaussianProcess, "sklearn", "GaussianProcessRegressor"),
    (SupportVectors, "sklearn", "SVR SVC"),
    (OwnMachine, "learned_kernel", "KernelRegressor NadarayaWatson LearnedKernelRegressor"),
]


def find_rule(model: Any) -> type[Rule]:
    """A subclass takes its parent's rule, unless another package has given it a fit of its own."""
    fit_from = getattr(getattr(model, "fit", None), "__module__", None) or ""
    for cls in type(model).__mro__:
        for rule, package, names in RULES:
            if cls.__module__.partition(".")[0] == package and cls.__name__ in names.split():
                if fit_from.partition(".")[0] != package:
                    raise NotAVoteError(
                        f"{type(model).__name__} has its own fit(), so the rule for "
                        f"{cls.__name__} may not hold. Use a plain {cls.__name__}."
                    )
                return rule
    known = ", ".join(name for _, _, names in RULES for name in names.split())
    raise NotAVoteError(
        f"There is no rule for the vote of {type(model).__name__}. Use one of: {known}."
    )
