"""The settings of the calling process that users' code expects to find on an actor too."""

import contextlib
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from distopt.engine.pools.actors import categories


class _LoggerSettings(NamedTuple):
    level: int = logging.NOTSET
    propagate: bool = True
    disabled: bool = False
    has_handlers: bool = False


@dataclass(frozen=True)
class Caller:
    python: str
    arguments: list[str]
    path: Sequence[str]
    folder: str | None
    filters: Sequence[tuple[Any, ...]]
    loggers: Mapping[str, _LoggerSettings]
    logging_disabled: int
    sklearn: Mapping[str, Any]

    @classmethod
    def here(cls) -> Self:
        folder = None
        with contextlib.suppress(FileNotFoundError):
            folder = str(Path.cwd())
        path = [str(Path(folder or "", entry)) for entry in sys.path if isinstance(entry, str)]
        filters = [
            (action, message, categories.lineage(category)[0], module, line)
            for action, message, kinds, module, line in warnings.filters
            for category in (kinds if isinstance(kinds, tuple) else [kinds])
        ]
        disabled = logging.root.manager.disable
        settings = filters, _loggers(), disabled, _sklearn_changes()
        return cls(sys.prefix, sys.argv, path, folder, *settings)

    def lend_place(self, stack: contextlib.ExitStack, has_own_files: bool) -> None:
        """Its arguments, `sys.path` and folder. Files that Ray has brought along come first."""
        sys.argv, own = self.arguments, sys.path
        stack.callback(setattr, sys, "path", own)
        if has_own_files or sys.prefix != self.python:
            # The libraries of another Python are no good here.
            added = [entry for entry in self.path if not entry.startswith(self.python + os.sep)]
            sys.path = [*own, *added]
        else:
            sys.path = [*self.path, *(entry for entry in own if entry not in self.path)]
        importlib.invalidate_caches()
        if self.folder and not has_own_files:
            with contextlib.suppress(OSError):
                os.chdir(self.folder)

    def lend_settings(
        self, stack: contextlib.ExitStack, handler: Callable[[str], logging.Handler]
    ) -> None:
        """Its warning filters, loggers and scikit-learn configuration, until `stack` closes."""
        stack.enter_context(warnings.catch_warnings())
        warnings.filters[:] = [  # type: ignore[index]
            (action, message, categories.for_a_filter(*category), module, line)
            for action, message, category, module, line in self.filters
        ]
        logging.disable(self.logging_disabled)
        for name, settings in self.loggers.items():
            logger = logging.getLogger(name)
            stack.callback(_configure, logger, _settings_of(logger), logger.handlers)
            _configure(logger, settings, [handler(name)] if settings.has_handlers else [])
        if self.sklearn:
            import sklearn

            stack.enter_context(sklearn.config_context(**self.sklearn))


def _loggers() -> dict[str, _LoggerSettings]:
    """Those that have been configured, and the root."""
    loggers = {
        name: _settings_of(logger)
        for name, logger in list(logging.root.manager.loggerDict.items())
        if isinstance(logger, logging.Logger) and name.partition(".")[0] != "ray"
    }
    configured = {name: each for name, each in loggers.items() if each != _LoggerSettings()}
    return configured | {"": _settings_of(logging.root)}


def _settings_of(logger: logging.Logger) -> _LoggerSettings:
    return _LoggerSettings(logger.level, logger.propagate, logger.disabled, bool(logger.handlers))


def _configure(
    logger: logging.Logger, settings: _LoggerSettings, handlers: list[logging.Handler]
) -> None:
    logger.setLevel(settings.level)
    logger.propagate, logger.disabled = settings.propagate, settings.disabled
    logger.handlers = handlers


def _sklearn_changes() -> dict[str, Any]:
    """Only these, so that an actor imports scikit-learn only if it must."""
    if not (sklearn := sys.modules.get("sklearn")):
        return {}
    # Each thread has its own configuration, which begins at the defaults.
    with ThreadPoolExecutor(1) as thread:
        defaults = thread.submit(sklearn.get_config).result()
    return {name: value for name, value in sklearn.get_config().items() if value != defaults[name]}
