"""The public jobs, their results and the estimators. Input is checked here."""
