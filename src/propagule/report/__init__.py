"""Self-contained HTML pages about a result, to read or to send on. Each function returns the page as text."""

from propagule.report.evaluation import write_evaluation
from propagule.report.labelling import write_labelling
from propagule.report.ranking import write_ranking
from propagule.report.regression import write_regression
from propagule.report.tagging import write_tagging

__all__ = ["write_evaluation", "write_labelling", "write_ranking", "write_regression", "write_tagging"]
