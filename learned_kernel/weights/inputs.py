"""Line up a user's rows with the columns that their model was fitted on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .rule import NotAVoteError


class Columns:
    """Names settle the order where there are names; otherwise position does."""

    def __init__(self, model: Any, X_train: Any) -> None:
        names = getattr(model, "feature_names_in_", None)
        self.fitted_names = None if names is None else list(names)
        if self.fitted_names and self.fitted_names[0] == "Column_0":  # LightGBM's own invention
            self.fitted_names = None
        self.count = getattr(model, "n_features_in_", None)
        # A pipeline that starts with a text vectorizer takes one value for each row, not a table.
        self.takes_one_column = self.count is None and _is_flat(X_train)
        self.training: pd.DataFrame | None = None
        if isinstance(X_train, pd.DataFrame):
            self.training = self._select(X_train, "X_train").iloc[:0]

    def as_rows(self, X: Any, name: str) -> Any:
        """A DataFrame, 2-D array or sparse matrix. A Series, dict or 1-D array is one row."""
        if self.takes_one_column and _is_flat(X):
            column = pd.Series(X)
            X = column.to_frame("text" if column.name is None else column.name)
        elif isinstance(X, pd.Series | dict):
            X = self._one_row(pd.Series(X))
        elif sparse.issparse(X):
            X = X.tocsr()
        elif not isinstance(X, pd.DataFrame):
            X = np.atleast_2d(X)
        if X.ndim != 2 or 0 in X.shape:
            raise ValueError(
                f"{name} must be a table that is not empty, but its shape is {X.shape}."
            )
        return X

    def for_model(self, X: Any, name: str) -> Any:
        if self.takes_one_column:
            if X.shape[1] != 1:
                raise NotAVoteError(f"{name} has {X.shape[1]} columns, but X_train had one.")
            return pd.DataFrame(X).iloc[:, 0]
        if isinstance(X, pd.DataFrame):
            X = self._select(X, name)
        if self.count is not None and X.shape[1] != self.count:
            raise NotAVoteError(
                f"{name} has {X.shape[1]} columns, but the model was fitted on {self.count}."
            )
        if isinstance(X, np.ndarray) and self.fitted_names:
            return pd.DataFrame(X, columns=self.fitted_names).infer_objects()
        if isinstance(X, pd.DataFrame) and not self.fitted_names:
            named = all(isinstance(column, str) for column in X.columns)
            return X.to_numpy() if named else X
        return X

    def _select(self, X: pd.DataFrame, name: str) -> pd.DataFrame:
        if self.training is not None:
            wanted = list(self.training.columns)
        elif self.fitted_names:
            # LightGBM and XGBoost report names as text, and LightGBM writes _ for a space.
            spelled = {str(c).replace(" ", "_"): c for c in X.columns} | {str(c): c for c in X}
            wanted = [spelled.get(column, column) for column in self.fitted_names]
        else:
            return X
        if list(X.columns) == wanted:
            return X
        if missing := [column for column in wanted if column not in X.columns]:
            raise NotAVoteError(f"{name} lacks columns that the model was fitted on: {missing}.")
        return X[wanted]

    def _one_row(self, row: pd.Series) -> pd.DataFrame:
        """A Series has one dtype for all its values, so take the training columns' own."""
        frame = pd.DataFrame([row]).infer_objects()
        for column, dtype in ({} if self.training is None else self.training.dtypes).items():
            if column in frame and isinstance(dtype, pd.CategoricalDtype):
                frame[column] = (
                    frame[column].where(frame[column].isin(dtype.categories)).astype(dtype)
                )
            elif column in frame and dtype.kind in "fO":
                frame[column] = frame[column].astype(dtype)
        return frame


def _is_flat(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return all(isinstance(value, str) for value in X)
    return isinstance(X, str) or getattr(X, "ndim", None) == 1
