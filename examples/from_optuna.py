"""Moving an Optuna script over: the `suggest` calls become a space. It was:

def objective(trial):
    if trial.suggest_categorical("model", ["svc", "knn"]) == "svc":
        model = SVC(C=trial.suggest_float("C", 1e-2, 1e3, log=True))
    else:
        model = KNeighborsClassifier(trial.suggest_int("k", 1, 30))
    scores = cross_val_score(make_pipeline(StandardScaler(), model), X, y, cv=3)
    trial.set_user_attr("spread", scores.std())
    return scores.mean()

study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.enqueue_trial({"model": "svc", "C": 1.0})
study.optimize(objective, n_trials=20)
print(f"Accuracy {study.best_value:.4f} with {study.best_params}")
print(study.trials_dataframe()[["params_model", "value", "user_attrs_spread"]].tail())
"""

from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from distopt import Choice, Integer, Real, minimize

X, y = load_wine(return_X_y=True)
space = {"model": Choice({"svc": {"C": Real(1e-2, 1e3, log=True)}, "knn": {"k": Integer(1, 30)}})}


def objective(params):
    model = SVC(C=params["C"]) if params["model"] == "svc" else KNeighborsClassifier(params["k"])
    scores = cross_val_score(make_pipeline(StandardScaler(), model), X, y, cv=3)
    return {"accuracy": scores.mean(), "spread": scores.std()}


result = minimize(
    objective,
    space,
    objectives={"accuracy": "max"},
    starts=[{"model": "svc", "C": 1.0}],
    n_trials=20,
    random_state=0,
)
print(f"Accuracy {result.best_value:.4f} with {result.best_params}")
print(result.trials[["param_model", "accuracy", "spread"]].tail())
