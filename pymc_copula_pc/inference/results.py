"""Evidences and Bayes factors, and how results are shown."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import scipy

# The bands of Kass and Raftery (1995), for the larger of B₀₁ and B₁₀.
_STRENGTHS = ((150, "very strong"), (20, "strong"), (3, "positive"), (1, "weak"))


class Result(ABC):
    """Shows as a titled table, in a terminal and in Jupyter."""

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _columns(self) -> dict[str, Any]: ...

    def summary(self) -> pd.DataFrame:
        """The result as a table, with a row for each data set."""
        columns = self._columns()
        arrays = np.broadcast_arrays(*columns.values())
        shape = arrays[0].shape
        table = pd.DataFrame({name: x.ravel() for name, x in zip(columns, arrays, strict=True)})
        if len(shape) > 1:
            table.index = pd.MultiIndex.from_product([range(size) for size in shape])
        return table

    def _layout(self, table: pd.DataFrame) -> dict[str, Any]:
        return {"index": len(table) > 1, "max_rows": 20, "float_format": "{:.4g}".format}

    def __repr__(self) -> str:
        table = self.summary()
        return f"{self._title()}\n{table.to_string(**self._layout(table))}"

    def _repr_html_(self) -> str:
        table = self.summary()
        return f"<p>{escape(self._title())}</p>{table.to_html(border=0, **self._layout(table))}"


@dataclass(frozen=True, repr=False)
class Evidence(Result):
    """A log marginal likelihood ``value``, its standard error ``se``, and the ``method`` used."""

    value: float
    se: float
    method: str

    def _title(self) -> str:
        return f"Log evidence, by {self.method}"

    def _columns(self) -> dict[str, Any]:
        return {"value": f"{self.value:.3f}", "se": self.se}


@dataclass(frozen=True, repr=False)
class BayesFactor(Result):
    """The evidence for a null model over that for an alternative.

    Attributes
    ----------
    log_bf01 : float or array
        Positive when the data favour the null. It has one value for each data set.
    se : float or array
        Its Monte Carlo standard error, which is 0 by quadrature.
    null, alternative : str
        What the two models are called in `verdict`.
    """

    log_bf01: Any
    se: Any
    null: str = "the null model"
    alternative: str = "the alternative"

    @property
    def bf01(self) -> Any:
        """B₀₁ itself. It is 0 or infinite where only `log_bf01` fits in a float."""
        with np.errstate(over="ignore"):
            return np.exp(self.log_bf01)

    def prob_null(self, prior: Any = 0.5) -> Any:
        """The posterior probability of the null model, given its prior probability."""
        if not np.all((np.asarray(prior) >= 0) & (np.asarray(prior) <= 1)):
            raise ValueError(f"prior is a probability, between 0 and 1, but got {prior!r}.")
        return scipy.special.expit(scipy.special.logit(prior) + self.log_bf01)

    @property
    def verdict(self) -> Any:
        """Which way the evidence points, and how strongly, in words."""
        words = np.vectorize(self._describe, otypes=[object])(self.log_bf01, self.se)
        return words[()]

    def _describe(self, log_bf01: float, se: float) -> str:
        size = abs(log_bf01)
        if size <= 2 * se:
            return "no clear evidence for either model"
        strength = next(word for least, word in _STRENGTHS if size >= np.log(least))
        odds = f"{np.exp(size):,.{int(size < 3)}f}" if size < 14 else f"10^{size / np.log(10):.0f}"
        winner = self.null if log_bf01 > 0 else self.alternative
        return f"{strength} evidence for {winner}, {odds} to 1"

    def _title(self) -> str:
        title = f"Bayes factor of {self.null} (0) against {self.alternative} (1)"
        return title if np.ndim(self.log_bf01) else f"{title}:\n{self.verdict}"

    def _columns(self) -> dict[str, Any]:
        columns = {"log_bf01": self.log_bf01, "se": self.se, "bf01": self.bf01}
        columns["prob_null"] = self.prob_null()
        return columns | {"verdict": self.verdict} if np.ndim(self.log_bf01) else columns
