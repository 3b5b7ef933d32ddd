"""Names, scores and phrases as people read them."""
