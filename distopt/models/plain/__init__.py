"""Fitted models as plain arrays: from scikit-learn's estimators, to a file, and back to them."""
