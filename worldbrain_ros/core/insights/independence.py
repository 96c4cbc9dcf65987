"""A conditional independence test for categorical data that stays valid on sparse tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from worldbrain_ros.core.geometry import Floats, Ints


def strata(columns: Sequence[Ints], size: int) -> Ints:
    """Number the combinations of values that occur, from 0."""
    code: Ints = np.zeros(size, dtype=np.int64)
    for column in columns:
        code = code * (int(column.max()) + 1) + column
    return np.asarray(np.unique(code, return_inverse=True)[1])


def p_value(x: Ints, y: Ints, given: Sequence[Ints] = ()) -> float:
    """The chance of so strong an association if x and y are independent within each stratum.

    Pearson's statistic is summed over the strata, and compared with a gamma distribution that has
    its exact mean and variance under permutation. The usual chi-square does not hold here, where
    most cells expect less than one failure.
    """
    from scipy.special import gammaincc

    stratum = strata(given, len(x))
    shape = (int(stratum.max()) + 1, int(x.max()) + 1, int(y.max()) + 1)
    cells = np.bincount(np.ravel_multi_index((stratum, x, y), shape), minlength=int(np.prod(shape)))
    tables = cells.reshape(shape).astype(np.float64)
    statistic, mean, variance = pearson_moments(tables[tables.sum(axis=(1, 2)) > 3])
    if variance < 1e-9:
        return 1.0
    return float(gammaincc(mean * mean / variance, max(statistic, 0.0) * mean / variance))


def pearson_moments(tables: Floats) -> tuple[float, float, float]:
    """Pearson's statistic over a stack of tables, with its mean and variance given the margins."""
    n = tables.sum(axis=(1, 2))
    per_row, rows, row_even, row_skew = _margin(tables.sum(axis=2), n)
    per_column, columns, column_even, column_skew = _margin(tables.sum(axis=1), n)
    statistic = n * (np.einsum("sij,si,sj->s", tables**2, per_row, per_column) - 1)
    mean = n / (n - 1) * (rows - 1) * (columns - 1)
    variance = 2 * n / (n - 3) * row_even * column_even + n * n / (n - 1) * row_skew * column_skew
    return float(statistic.sum()), float(mean.sum()), float(variance.sum())


def _margin(totals: Floats, n: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    inverse = np.where(totals > 0, 1 / np.maximum(totals, 1), 0.0)
    levels = (totals > 0).sum(axis=1)
    skew = (n * inverse.sum(axis=1) - levels**2) / (n - 2)
    return inverse, levels, (levels - 1) * (n - levels) / (n - 1) - skew, skew
