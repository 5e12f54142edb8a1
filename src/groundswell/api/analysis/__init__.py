"""`analyze` and its results: the trend, the noise's model and the distribution of one series."""

from groundswell.api.analysis.call import analyze, check_options
from groundswell.api.analysis.result import Analysis

__all__ = ["Analysis", "analyze", "check_options"]
