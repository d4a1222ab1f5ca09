"""How large an episode may be under a budget, and what it is likely to cost."""

import json
from collections import Counter
from collections.abc import Callable, Sequence

from vysol_assets.extractors.llm import prompts
from vysol_assets.llm.budget import Budget
from vysol_assets.registry.contents import Content

PREVIOUS_EPISODES = 10  # Graphiti's own window

_SMALLEST_EPISODE = 200  # tokens
_LIST_TOKENS, _LIST_SHARE = 160, 0.2  # kept free for an episode's entities: so many, and so much of its own size
_LEAST_BACKGROUND = 64
_TOKENS_A_FACT = 125  # of an episode's text; this and the next three are for estimates only
_ANSWER_TOKENS_A_FACT = 160
_CANDIDATE_TOKENS = 500
_SHARE_WITH_SUMMARIES = 0.5


class Sizing:
    """Refuses a window that leaves no room for an episode."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._fixed = {
            conversation: max(self._blank(name) for name in (_nodes_prompt(conversation), prompts.EDGES))
            for conversation in (False, True)
        }
        smallest = int(_SMALLEST_EPISODE * (1 + _LIST_SHARE)) + _LIST_TOKENS + _LEAST_BACKGROUND
        budget.require(max(self._fixed.values()) + smallest)
        self._background = max(_LEAST_BACKGROUND, (budget.room - max(self._fixed.values())) // 6)

    def fits(self, conversation: bool) -> Callable[[str], bool]:
        """Whether every prompt that holds a text has room for it whole."""
        budget = self._budget
        free = budget.room - _LIST_TOKENS - self._background

        def fits(text: str) -> bool:
            if len(text) > 16 * free:  # not worth counting
                return False
            tokens = budget.count(text) * (1 + _LIST_SHARE)
            # The prompt for summaries is shorter, but holds the text as a JSON string.
            escapes = len(json.dumps(text, ensure_ascii=False)) - len(text)
            return tokens + max(self._fixed[conversation], self._blank(prompts.SUMMARIES) + 2 * escapes) <= free

        return fits

    def background(self, content: Content) -> tuple[str, bool]:
        """The episode's context and overlap as instructions, and whether they had to be cut."""
        whole = "\n\n".join(filter(None, [content.context, content.overlap_text])).strip()
        cut = whole
        if self._budget.count(whole) > self._background:
            share = self._background // 2 if content.overlap_text else self._background
            context = self._budget.cut(content.context, max(share, _LEAST_BACKGROUND) - 4)
            left = self._background - self._budget.count(context) - 4
            overlap = self._budget.cut(content.overlap_text, left, keep_end=True) if left > 56 else ""
            cut = f"{context}\n\n{overlap}".strip()
        return prompts.BACKGROUND.format(cut) if cut else "", cut != whole

    def estimate(self, contents: Sequence[Content]) -> Counter[str]:
        """For those of a source's episodes that are not loaded. The number of facts is a guess from their length."""
        sizes = [self._budget.count(content.text) for content in contents]
        calls = prompt = answer = 0.0
        for index, content in enumerate(contents):
            if content.episode.state == "loaded":
                continue
            size, previous = sizes[index], sum(sizes[max(0, index - PREVIOUS_EPISODES) : index])
            facts = max(1, size // _TOKENS_A_FACT)
            for name, share, more in (
                (_nodes_prompt(content.conversation), 1, size + previous * content.conversation),
                (prompts.EDGES, 1, size + previous),
                (prompts.SAME_NODES, 1, size + previous + _CANDIDATE_TOKENS),
                (prompts.SUMMARIES, _SHARE_WITH_SUMMARIES, size + previous + _CANDIDATE_TOKENS),
                (prompts.SAME_EDGES, facts, _CANDIDATE_TOKENS),
            ):
                calls += share
                prompt += share * min(self._budget.room, self._blank(name) + more)
            answer += facts * _ANSWER_TOKENS_A_FACT
        return Counter(calls=round(calls), prompt_tokens=round(prompt), answer_tokens=round(answer))

    def _blank(self, name: str) -> int:
        return self._budget.measure(prompts.blank(name))


def _nodes_prompt(conversation: bool) -> str:
    return prompts.NODES_OF_MESSAGES if conversation else prompts.NODES_OF_TEXT
