"""From the candidates' predictions to a blend, a winner and its scores."""
