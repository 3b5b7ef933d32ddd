"""The works that a report cites."""

WORKS = {
    "adaboost": "H. Drucker (1997). Improving regressors using boosting techniques. "
    "International Conference on Machine Learning, 107–115.",
    "ard": "M. E. Tipping (2001). Sparse Bayesian learning and the relevance vector machine. "
    "Journal of Machine Learning Research 1, 211–244.",
    "bagging": "L. Breiman (1996). Bagging predictors. Machine Learning 24(2), 123–140.",
    "blend": "R. Caruana, A. Niculescu-Mizil, G. Crew and A. Ksikes (2004). Ensemble selection "
    "from libraries of models. International Conference on Machine Learning.",
    "boosting": "J. H. Friedman (2001). Greedy function approximation: a gradient boosting "
    "machine. Annals of Statistics 29(5), 1189–1232.",
    "conformal": "J. Lei, M. G'Sell, A. Rinaldo, R. J. Tibshirani and L. Wasserman (2018). "
    "Distribution-free predictive inference for regression. Journal of the American Statistical "
    "Association 113(523), 1094–1111.",
    "jellyfish": "J.-S. Chou and D.-N. Truong (2021). A novel metaheuristic optimizer inspired by "
    "behavior of jellyfish in ocean. Applied Mathematics and Computation 389, 125535.",
    "level means": "D. Micci-Barreca (2001). A preprocessing scheme for high-cardinality "
    "categorical attributes in classification and prediction problems. SIGKDD Explorations 3(1), "
    "27–32.",
    "mvo": "S. Mirjalili, S. M. Mirjalili and A. Hatamlou (2016). Multi-Verse Optimizer: a "
    "nature-inspired algorithm for global optimization. Neural Computing and Applications 27(2), "
    "495–513.",
    "permutation": "L. Breiman (2001). Random forests. Machine Learning 45(1), 5–32.",
    "random": "J. Bergstra and Y. Bengio (2012). Random search for hyper-parameter optimization. "
    "Journal of Machine Learning Research 13, 281–305.",
    "scikit-learn": "F. Pedregosa et al. (2011). Scikit-learn: machine learning in Python. "
    "Journal of Machine Learning Research 12, 2825–2830.",
}


class Bibliography:
    """Numbers the works in the order in which the text cites them."""

    def __init__(self) -> None:
        self.cited: list[str] = []

    def cite(self, *topics: str) -> str:
        """Such as " [2, 3]"; empty if there is no work on any of the topics."""
        works = [WORKS[topic] for topic in topics if topic in WORKS]
        self.cited = list(dict.fromkeys(self.cited + works))
        numbers = sorted({self.cited.index(work) + 1 for work in works})
        return f" {numbers}" if numbers else ""
