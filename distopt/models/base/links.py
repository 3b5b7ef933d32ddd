"""The losses that boosting and networks descend, each with its link."""

from typing import ClassVar

from distopt.errors import InputError
from distopt.models.base.rules import Rule, one_of
from distopt.models.family import Fold
from distopt.models.wrapped import TargetForm, Wrapped, WrappedClassifier

LINK_OF = {"squared_error": "identity", "poisson": "log"}


class Linked(Wrapped):
    loss: str

    _rules: ClassVar[dict[str, Rule]] = Wrapped._rules | {"loss": one_of(*LINK_OF)}

    @property
    def _link(self) -> str:
        return LINK_OF[self.loss]

    @property
    def _has_log_link(self) -> bool:
        return self._link == "log"

    def _target_form(self, fold: Fold) -> TargetForm:
        if self._has_log_link and (self.log_target or fold.y.min() < 0 or not fold.y.any()):
            raise InputError(
                "Poisson loss needs a target that is never negative, nor always zero, nor logged"
            )
        return super()._target_form(fold)


class LinkedClassifier(WrappedClassifier):
    _link = "logit"
