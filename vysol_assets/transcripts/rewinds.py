"""Which lines of a Claude Code log the person rewound.

Its chain of parents forks for many reasons. Only two prompts that follow the same turn are alternatives.
"""

from collections import defaultdict
from typing import Literal, NamedTuple

from vysol_assets.parsing.fields import Record, name

type Role = Literal["prompt", "command", "turn", "aside"]
"""A command, with no words, can be rewound but proves no rewind. An aside, such as a hook's note, is seen through."""


class _Node(NamedTuple):
    parent: str
    role: Role
    follows: str  # the nearest line above it that is no aside; for a root, its session


class Tree:
    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = {}

    def add(self, line: Record, role: Role) -> None:
        own, parent = name(line.get("uuid")), name(line.get("parentUuid") or line.get("logicalParentUuid"))
        if own and own not in self._nodes and "parentUuid" in line:
            above = self._nodes.get(parent)
            follows = above.follows if above and above.role == "aside" else parent or f"/{name(line.get('sessionId'))}"
            self._nodes[own] = _Node(parent if above else "", role, follows)

    def rewound(self) -> set[str]:
        """Of alternatives, the one stands under which something was said last."""
        latest: dict[str, int] = defaultdict(int)
        answered = set()
        for place, (own, node) in reversed(list(enumerate(self._nodes.items(), 1))):
            latest[own] = max(latest[own], 0 if node.role == "aside" else place)
            latest[node.parent] = max(latest[node.parent], latest[own])
            answered.add(node.parent)
        standing: dict[str, int] = defaultdict(int)
        for own, node in self._nodes.items():
            if node.role == "prompt":
                standing[node.follows] = max(standing[node.follows], latest[own])
        rewound: set[str] = set()
        for own, node in self._nodes.items():
            # Some converters give every line a null parent. Then nothing follows any of them, and none is rewound.
            competes = node.role in ("prompt", "command") and (own in answered or not node.follows.startswith("/"))
            if node.parent in rewound or (competes and latest[own] < standing[node.follows]):
                rewound.add(own)
        return rewound
