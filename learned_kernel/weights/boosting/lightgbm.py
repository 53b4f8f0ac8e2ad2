"""Read LightGBM's scikit-learn classes, from the text form of the model."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..rule import FLOAT32, Fit, case_weights
from .rule import Boosting, Ensemble

# Any other value of these makes a leaf more than a ratio of sums over all its rows.
PLAIN = {
    "boosting": "gbdt",
    "data_sample_strategy": "bagging",
    "lambda_l1": "0",
    "max_delta_step": "0",
    "path_smooth": "0",
    "linear_tree": "0",
    "reg_sqrt": "0",
    "sigmoid": "1",
    "use_quantized_grad": "0",
}
SKLEARN_NAMES = {"boosting": "boosting_type", "lambda_l1": "reg_alpha"}


class LightGBM(Boosting):
    tolerance, precision = 1e-6, FLOAT32
    other_causes = "init_score, init_model and learning-rate callbacks have no vote either."

    def read(self, fit: Fit) -> Ensemble:
        text, _, rest = self.model.booster_.model_to_string().partition("\nend of trees")
        settings = dict(re.findall(r"^\[(\w+): (.*)\]$", rest, flags=re.MULTILINE))
        self._check(settings)
        header, *trees = (
            dict(re.findall(r"^(\w+)=(.*)$", part, flags=re.MULTILINE))
            for part in text.split("\nTree=")
        )
        weights, self.l2 = case_weights(fit), self._exact(settings, "lambda_l2", "reg_lambda")
        from_mean = settings["boost_from_average"] == "1"
        start = self.mean_margin(weights) if from_mean else 0.0
        values = [np.array(tree["leaf_value"].split(), dtype=float) for tree in trees]
        values[0] -= start  # LightGBM folds its starting score into the first tree
        bins = np.array([info.count(":") + 1 for info in header["feature_infos"].split()])
        return Ensemble(
            start,
            weights if from_mean else None,
            self._exact(settings, "learning_rate", "eta"),
            values,
            [self._penalties(tree, settings, bins) for tree in trees],
            weights * self._label_weights(settings),
        )

    def _check(self, settings: dict[str, str]) -> None:
        self.require(
            "objective", settings["objective"], "binary" if self.logistic else "regression"
        )
        for name, plain in PLAIN.items():
            self.require(SKLEARN_NAMES.get(name, name), settings[name], plain)
        if settings["monotone_constraints"].strip("0,"):
            self.require("monotone_constraints", settings["monotone_constraints"], None)
        fractions = (float(settings[f"{kind}bagging_fraction"]) for kind in ("", "pos_", "neg_"))
        if int(settings["bagging_freq"]) > 0 and min(fractions) < 1:
            self.refuse(
                "sampled rows (subsample, bagging_fraction) with a generator that cannot be "
                "replayed. Refit with subsample=1; column sampling is fine."
            )

    def _exact(self, settings: dict[str, str], name: str, argument: str) -> float:
        """The text keeps six digits. Take the estimator's own argument if it is the same number."""
        printed = float(settings[name])
        given = [self.model.get_params().get(key) for key in (name, argument)]
        return next((v for v in given if v and np.isclose(v, printed, 1e-5, 0)), printed)

    def _label_weights(self, settings: dict[str, str]) -> np.ndarray | float:
        """These weigh the gradients but, unlike class_weight, not the starting score."""
        if not self.logistic:
            return 1.0
        per_class = np.array([1, self._exact(settings, "scale_pos_weight", "scale_pos_weight")])
        if settings["is_unbalance"] == "1":
            counts = np.bincount(self.labels.astype(int))
            per_class = per_class * counts.max() / counts
        return per_class[self.labels.astype(int)]

    def _penalties(self, tree: dict[str, str], settings: dict[str, str], bins: np.ndarray) -> Any:
        """A leaf made by a split on many categories carries cat_l2 on top of the L2 penalty."""
        if tree["num_leaves"] == "1":
            return np.inf
        penalties = np.full(int(tree["num_leaves"]), self.l2, dtype=float)
        kind, feature, left, right = (
            np.array(tree[field].split(), dtype=int)
            for field in ("decision_type", "split_feature", "left_child", "right_child")
        )
        many = (kind & 1 == 1) & (bins[feature] > int(settings["max_cat_to_onehot"]))
        children = np.concatenate([left[many], right[many]])
        penalties[~children[children < 0]] += float(settings["cat_l2"])
        return penalties

    def leaves(self, X: Any) -> Sequence[np.ndarray]:
        leaves = self.model.booster_.predict(X, pred_leaf=True)
        return list(np.ascontiguousarray(leaves.reshape(X.shape[0], -1).T, dtype=np.int32))
