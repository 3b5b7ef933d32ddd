"""A training loop that yields its loss after each epoch, so that losing trials are stopped."""

import argparse

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from distopt import Integer, Real, minimize

EPOCHS = 16

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=40)
n_trials = parser.parse_args().trials

X, y = load_digits(return_X_y=True)
X_train, X_valid, y_train, y_valid = train_test_split(X / 16, y, random_state=0)


def train(params):
    network = MLPClassifier(
        [params["width"]], learning_rate_init=params["rate"], alpha=params["decay"], random_state=0
    )
    for _ in range(EPOCHS):
        network.partial_fit(X_train, y_train, classes=range(10))
        yield log_loss(y_valid, network.predict_proba(X_valid))


space = {
    "width": Integer(8, 128, log=True),
    "rate": Real(1e-4, 1e-1, log=True),
    "decay": Real(1e-6, 1, log=True),
}
result = minimize(train, space, n_trials=n_trials, random_state=0)

dropped = (result.trials["status"] == "dropped").sum()
epochs = sum(map(len, result.steps.values()))
print(f"Log loss {result.best_value:.4f} with {result.best_params}")
print(f"{dropped} of {n_trials} trials were pruned: {epochs} epochs instead of {n_trials * EPOCHS}")
