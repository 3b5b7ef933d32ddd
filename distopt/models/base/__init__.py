"""What the families' estimators are built from: draws, terms, targets and parameter rules."""
