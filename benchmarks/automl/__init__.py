"""distopt against AutoGluon, FLAML and CatBoost on real tables; see docs/accuracy.md."""
