"""Rates, intervals and tests that hold at 50 to 1,000 cases. Intervals are 95%."""

from ragaudit.stats.corrected import Estimate, corrected_rate
from ragaudit.stats.paired import Difference, compare_paired
from ragaudit.stats.rates import Rate, rate

__all__ = ["Difference", "Estimate", "Rate", "compare_paired", "corrected_rate", "rate"]
