"""An objective's identity, leaving out what the objective itself changes as it runs."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from distopt.storage import Folder
from distopt.tuning.fingerprint.values import Fingerprint

SIDE_EFFECTS = ".side-effects.json"
ANYTHING = "*"


class ObjectiveIdentity:
    """A part that a search changed still counts as it was when the journal began.

    A counter, a log or a random stream may then hold anything. Any other part, such as data that
    the first call loaded, must be as it was or as the search left it.
    """

    def __init__(
        self, roots: Mapping[str, Any], folder: Folder, replaced: Sequence[str] = ()
    ) -> None:
        """The journal's `replaced` segments no longer count."""
        self._roots, self._folder = roots, folder
        self._at_start = Fingerprint(roots)
        self._side_effects: dict[str, list[Any]] = {}
        """For each part that a search changed: its first digest, and the one it was left with."""
        if set(folder.names("journal")) <= set(replaced):
            folder.delete([SIDE_EFFECTS])
        elif SIDE_EFFECTS in folder.names(recursive=False):
            self._side_effects = json.loads(folder.read(SIDE_EFFECTS))
        parts: dict[str, str | None] = dict(self._at_start.parts)
        for path, (first, left) in self._side_effects.items():
            if left in (ANYTHING, parts.get(path)):
                parts[path] = first
        self._parts = {path: digest for path, digest in parts.items() if digest}

    @property
    def values(self) -> dict[str, str]:
        """A digest for each root and each of its members, so that a refusal can name the change."""
        groups = defaultdict(list)
        for path, digest in sorted(self._parts.items()):
            groups[".".join(path.split("/")[:2])].append(f"{path} {digest}")
        return {
            name: hashlib.sha256(json.dumps(group).encode()).hexdigest()
            for name, group in groups.items()
        }

    @property
    def unseen(self) -> list[str]:
        unseen = self._at_start.unseen
        return [f"{path.replace('/', '.')} (a {kind})" for path, kind in unseen.items()]

    def note_side_effects(self) -> None:
        before, after = self._at_start, Fingerprint(self._roots)
        known = dict(self._side_effects)
        for path in before.parts.keys() | after.parts.keys():
            if before.parts.get(path) != after.parts.get(path):
                left = ANYTHING if before.runs_on(path, after) else after.parts.get(path)
                self._side_effects[path] = [self._parts.get(path), left]
        if self._side_effects != known:
            self._folder.write({SIDE_EFFECTS: json.dumps(self._side_effects).encode()})
