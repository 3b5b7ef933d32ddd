"""Trees grown on histograms: one grower, which boosting and forests share."""
