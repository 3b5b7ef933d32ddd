from tests.helpers import quick_tune


def fit(table, model="poly", **options):
    return quick_tune(table, **{"models": [model], "n_trials": 2, "nested": False} | options)
