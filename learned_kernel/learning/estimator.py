"""What the learned regressor and classifier share: the raw table in, and the geometry out."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, override

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from .._support.checks import sample_weights
from .._support.containers import as_table, has_named_columns
from ..interface import Comparison, OwnEstimator
from .columns import as_matrix, reader_for
from .features import Features
from .geometry import Geometry
from .levels import level_effects
from .machine import Machine
from .observations import observations
from .optimizer import Learned
from .seasons import cycles_in
from .stored import migrated
from .training import Training, design_effect
from .unseen import Queries, complete

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_ROWS = 2_000_000
MAX_FEATURES = 2000


class LearnedKernel(BaseEstimator, OwnEstimator):
    random_state: Any
    _blend: Any  # the additive part and the shares, or None where the kernel is alone

    def _check_parameters(self) -> None:
        """Refuse what `__init__` was given, which scikit-learn leaves to `fit`."""

    @abstractmethod
    def _checked_labels(self, y: np.ndarray) -> np.ndarray:
        """The labels, if they are of the kind that this estimator takes."""

    def _fit_labels(self, y: np.ndarray, weight: np.ndarray) -> None:
        """Whatever is fitted to the labels alone, before copies are merged."""

    @abstractmethod
    def _outputs(self, y: np.ndarray) -> np.ndarray:
        """The labels as rows × outputs."""

    def _trust(self, table: pd.DataFrame, y: np.ndarray) -> tuple[np.ndarray | float, np.ndarray]:
        """A factor on each row's weight, and the labels to learn the geometry from."""
        return 1.0, y

    @abstractmethod
    def _learn(self, features: Features, X: np.ndarray, sample: Training, seed: int) -> Learned:
        """From the sample's features as numbers, and its labels."""

    @abstractmethod
    def _add_the_additive_part(self, blind: Geometry, training: Training, machine: Machine) -> None:
        """Set `_blend`. `blind` is the geometry that never saw the held-out rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the kernel and the additive part, and how much of each to take.

        Parameters
        ----------
        X : table of n rows
            Raw: numbers, categories and their names, booleans, dates and missing values. It may
            be a pandas, Polars or Arrow table, a dense array, a dict of columns or a list of
            dicts.
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
            A weight of 2 is the same as giving a row twice.
        groups : array-like of shape (n,), optional
            Which rows belong together, such as a customer's. Give it if you will ask about new
            groups. Wherever the fit leaves a row out, it then leaves out the whole group.

        Returns
        -------
        self
        """
        self.__dict__.pop("machine_", None)  # set last, so an interrupted refit is not fitted
        self._check_parameters()
        raw = self._as_frame(X, reset=True)
        _require_at_most(len(raw), MAX_ROWS, "rows")
        _require_at_most(raw.shape[1], MAX_FEATURES, "columns")
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = column_or_1d(np.asarray(y, dtype=object if isinstance(y, list) else None), warn=True)
        check_consistent_length(raw, y)
        weight = sample_weights(sample_weight, len(y))
        y = self._checked_labels(y)

        codes = _group_codes(groups, len(y))

        self._fit_labels(y, weight)
        training, taught = self._fit_rows(raw, self._outputs(y), weight, codes)
        training, features = self._fit_features(training, taught)
        learned = Learned(features.straight())
        used = features.ramps.used
        rows = features.sample
        if len(used) and np.ptp(taught[rows], axis=0).any():
            seed = check_random_state(self.random_state).randint(2**31)
            sample = replace(training, y=taught).take(rows, np.ones(len(rows)))
            learned = self._learn(features, as_matrix(sample.table.iloc[:, used]), sample, seed)

        machine = Machine(learned.geometry, training.table, training.y, training.weight)
        self._describe(learned.geometry, features)
        self._blend = None
        self._after_learning(learned.geometry)
        if learned.blind is not None and training.held.any():
            self._add_the_additive_part(learned.blind, training, machine)
        self.machine_ = machine
        return self

    def _after_learning(self, geometry: Geometry) -> None:
        """Keep whatever was learned beside the geometry."""

    @property
    def kernel_share_(self) -> float:
        """The kernel's share of an answer, from 0 to 1. The rest is the additive part's."""
        check_is_fitted(self, "machine_")
        return 1.0 if self._blend is None else self._blend.kernel_share

    def _fit_rows(
        self, raw: pd.DataFrame, outputs: np.ndarray, weight: np.ndarray, groups: np.ndarray
    ) -> tuple[Training, np.ndarray]:
        """Settle how each column is read and which rows are copies, and add the dates' cycles.

        Gives the merged rows, and the labels to learn the geometry from.
        """
        kept = np.flatnonzero(weight)
        raw = raw.iloc[kept] if len(kept) < len(raw) else raw
        self._readers = [reader_for(name, column) for name, column in raw.items()]
        table = self._read(raw)
        found = observations(table, outputs[kept], weight[kept], groups[kept])
        self._copies = found.shares @ sparse.eye_array(len(weight), format="csr")[kept]
        self._source = found.source
        self._rows_as_given = kept[found.is_as_given]
        self._row_shares = weight / weight.sum()

        table = table.iloc[found.rows].reset_index(drop=True)
        self._cycles = cycles_in(table, self._readers)
        table = self._with_cycles(table)
        trust, taught = self._trust(table, found.y)
        names, codes = np.unique(found.groups, return_inverse=True)
        shared = codes if 1 < len(names) < len(codes) else None  # else they tell nothing
        return Training.of(table, found.y, found.weight * trust, found.count, shared), taught

    def _fit_features(self, training: Training, taught: np.ndarray) -> tuple[Training, Features]:
        """Add the levels' effects, and lay out the axes."""
        weight = training.weight
        groups = training.groups
        table = training.table
        features = Features.of(table, training)
        self._effects, encoded = level_effects(features, table, taught, weight, groups)
        if encoded:
            table = _with_columns(table, encoded)
            features = Features.of(table, training)
        if groups is not None:
            alike = design_effect(taught, np.ones(len(weight)), groups)
            features = replace(features, rows=features.rows / alike)
        return replace(training, table=table), features

    def _with_cycles(self, table: pd.DataFrame) -> pd.DataFrame:
        return _with_columns(table, [cycle.read(table).array for cycle in self._cycles])

    @property
    def _sources(self) -> np.ndarray:
        """For each column of the machine's table, the user's column that it comes from."""
        cycles = [cycle.feature for cycle in self._cycles]
        return np.array([*range(len(self._readers)), *cycles, *(j for j, _ in self._effects)])

    def _describe(self, geometry: Geometry, features: Features) -> None:
        ramps = geometry.ramps
        stretch = geometry.stretch()
        names = pd.Index([reader.name for reader in self._readers])
        source = self._sources[ramps.used[ramps.owner]]  # of each axis
        # A ruler's spread over the training rows, which for a straight one is 1/ℓ.
        variances = geometry.rulers.read(features.positions, stretch).var(axis=0)
        relevance = np.sqrt(np.bincount(source, variances, len(names)))
        steepest = np.zeros(len(names))
        np.maximum.at(steepest, source, np.bincount(ramps.axis_of, stretch, len(source)))
        scales = np.divide(1, steepest, np.full(len(names), np.inf), where=steepest > 0)
        for j, axis in enumerate(ramps.numeric):
            if axis.feature < len(names):
                scales[axis.feature] = axis.length_scale(stretch[ramps.axis_of == j])
        self.relevances_ = pd.Series(relevance / (relevance.sum() or 1), names, name="relevance")
        self.length_scales_ = pd.Series(scales, names, name="length scale")
        self.ridge_ = geometry.ridge

    def rulers(self) -> dict[Any, pd.Series]:
        """Each feature's ruler (its input warping), in units of the kernel's length scale.

        Returns
        -------
        dict of Series
            By the feature's name. For a number it maps values to marks, and two values are as far
            apart as their marks. For a category it gives how far each level stands from the others.
            A date's cycles have their own, such as "day (weekday)".
        """
        check_is_fitted(self, "machine_")
        geometry = self.machine_.geometry
        names = [reader.name for reader in self._readers]
        names += [f"{names[cycle.feature]} ({cycle.name})" for cycle in self._cycles]
        found = {}
        ramps = geometry.ramps
        stretch = geometry.stretch()
        for j, axis in enumerate(ramps.numeric):
            marks = np.cumsum([0, *stretch[ramps.axis_of == j][: len(axis.knots) - 1]])
            found[axis.feature] = pd.Series(marks, axis.knots)
        levels: dict[int, dict[str, float]] = {}
        flag_lengths = stretch[len(stretch) - len(ramps.flags) :]
        for (feature, level), length in zip(ramps.flags, flag_lengths, strict=True):
            levels.setdefault(feature, {})["(gap)" if level is None else level] = length
        found = {feature: pd.Series(lengths) for feature, lengths in levels.items()} | found
        for column, (feature, effect) in enumerate(self._effects, len(names)):
            if (ruler := found.pop(column, None)) is not None:
                marks = np.interp(np.append(effect[:-1], 0), ruler.index, ruler)
                categories = self.machine_.table.iloc[:, feature].cat.categories
                by_effect = pd.Series(marks[:-1] - marks[-1], categories)
                by_own_axis = found.get(feature, by_effect[:0])
                found[feature] = (by_effect**2).add(by_own_axis**2, fill_value=0) ** 0.5
        return {names[feature]: found[feature] for feature in sorted(found)}

    def plot_rulers(self, features: Any = None) -> "Figure":
        """Draw some features' rulers. Where one is steep, the labels change quickly.

        Parameters
        ----------
        features : str or list of str, optional
            By default, the eight most relevant.

        Returns
        -------
        Figure
        """
        from ..plots.rulers import ruler_charts  # the numerics load no matplotlib

        found = self.rulers()
        if features is None:
            ranked = self.relevances_.sort_values(ascending=False, kind="stable").index
            features = [name for name in ranked if name in found][:8]
        features = [features] if isinstance(features, str) else list(features)
        if missing := [name for name in features if name not in found]:
            raise ValueError(f"There is no ruler for {missing}. There are: {list(found)}.")
        return ruler_charts({name: found[name] for name in features})

    @override
    def weights(self, X: Any, mix: Any = None) -> np.ndarray:
        """The weights on the training labels that give `predict`, or a classifier's `scores`.

        Parameters
        ----------
        X : table of q rows
        mix : array-like of shape (m, q), optional
            Give the m sums `mix @ weights` instead, for the cost of m solves.

        Returns
        -------
        ndarray of shape (q, n) or (m, n)
        """
        table, means = self._queries(X)
        mix = means if mix is None else sparse.csr_array(mix) @ means
        return self._on_given_rows(self._weights(table, mix))

    def _on_given_rows(self, weights: np.ndarray) -> np.ndarray:
        """From weights on the machine's rows."""
        merged = sparse.eye_array(self._copies.shape[0], format="csr")[self._source]
        return weights @ merged @ self._copies

    def _weights(self, table: pd.DataFrame, mix: sparse.csr_array) -> np.ndarray:
        return self.machine_.weights(table, mix)

    def _queries(self, X: Any) -> Queries:
        raw = self._as_frame(X)
        machine = self.machine_
        count = len(self._readers)
        table = self._read(raw)
        ramps = machine.geometry.ramps
        is_unseen = table.isna().to_numpy(copy=True)
        with_gaps = [feature for feature, level in ramps.flags if level is None]
        for j in set(self._sources[with_gaps]):
            is_new_level = raw.iloc[:, j].notna().to_numpy() & (not ramps.holds_numbers[j])
            is_unseen[:, j] &= is_new_level
        # A column matters if its values have an axis, and not just whether they are missing.
        matters = [axis.feature for axis in ramps.numeric]
        matters += [feature for feature, level in ramps.flags if level is not None]
        is_unseen[:, ~np.isin(np.arange(count), self._sources[matters])] = False
        table, means = complete(table, is_unseen, machine.table, machine.weight)
        encoded = [effect[table.iloc[:, j].cat.codes] for j, effect in self._effects]
        return Queries(_with_columns(self._with_cycles(table), encoded), means)

    def _as_frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self, "machine_")
        if has_named_columns(X):
            table = as_table(X, "X")
            validate_data(self, table, reset=reset, skip_check_array=True)
            return table
        if isinstance(X, list) and np.asarray(X).dtype.kind == "U":  # numbers beside text
            X = np.asarray(X, dtype=object)
        rows = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(rows, columns=[f"x{j}" for j in range(rows.shape[1])])

    def _read(self, raw: pd.DataFrame) -> pd.DataFrame:
        columns = {j: reader.read(raw.iloc[:, j]) for j, reader in enumerate(self._readers)}
        return pd.DataFrame(columns).set_axis([reader.name for reader in self._readers], axis=1)

    @override
    def compare_with_fit(
        self, X: Any, outputs: np.ndarray, sample_weight: np.ndarray
    ) -> Iterator[Comparison]:
        # Their number comes first, as the rest is looked up by position.
        yield Comparison("rows", np.arange(len(outputs)), np.arange(len(self._row_shares)))
        yield Comparison("weights", sample_weight / sample_weight.sum(), self._row_shares)
        # Near copies were merged, with their mean label and the features of one of them.
        _, first = np.unique(self._source, return_index=True)
        stored = self.machine_.y[first]
        labels = self._copies @ outputs
        is_rounding = np.isclose(labels, stored, rtol=1e-9, atol=0)
        yield Comparison("labels", np.where(is_rounding, stored, labels), stored)
        merged, row = self._copies[:, self._rows_as_given].nonzero()
        if len(row):
            given = self._read(self._as_frame(X).iloc[self._rows_as_given[row]])
            kept = self.machine_.table.iloc[first[merged], : len(self._readers)]
            yield Comparison("rows", as_matrix(given), as_matrix(kept))

    @override
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrated(state))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "machine_")

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _require_at_most(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise ValueError(f"{count:,} {unit} is past the limit of {limit:,}. Fit on fewer.")


def _group_codes(groups: Any, rows: int) -> np.ndarray:
    """Without groups, all the rows have one code."""
    if groups is None:
        return np.zeros(rows, dtype=int)
    names = np.asarray(groups, dtype=object if isinstance(groups, list) else None)
    if names.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"groups must have one value for each of {rows:,} rows, not {names.shape}."
        )
    codes, distinct = pd.factorize(names.ravel(), sort=True)
    if codes.min() < 0:
        raise ValueError("groups has a missing value. Give each such row a group of its own.")
    if len(distinct) < 2:
        raise ValueError("groups has only one group, so none can be left out. Leave groups out.")
    return codes


def _with_columns(table: pd.DataFrame, columns: list[Any]) -> pd.DataFrame:
    if not columns:
        return table
    added = pd.DataFrame(dict(enumerate(columns))).set_axis(table.index)
    return pd.concat([table, added], axis=1)
