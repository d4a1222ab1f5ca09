"""Reading a chat completion."""

import json
import re
from typing import Any

from pydantic import BaseModel, ValidationError

from vysol_assets.models.llm import problems
from vysol_assets.models.llm.problems import BadAnswer, Refused, Unexplained

_FILTERED = re.compile("content_filter|refusal|safety|recitation|prohibited_content|blocklist|spii", re.IGNORECASE)
_REASONING = ("reasoning_content", "reasoning", "thinking")
# Some chat templates open the block themselves, so that only its end is in the answer.
_END_OF_REASONING = re.compile(r"</(?:think|thinking|reasoning|seed:think)>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


type Answer = dict[str, Any]


def read_answer(reply: dict[str, Any], answer: type[BaseModel]) -> Answer:
    try:
        choice = reply["choices"][0]
        message, finish = choice.get("message") or {}, str(choice.get("finish_reason"))
        content, refusal = message.get("content") or "", message.get("refusal")
    except (LookupError, TypeError, AttributeError):
        raise Unexplained(problems.REJECTED, "Its reply is no chat completion") from None
    if refusal or _FILTERED.match(finish):
        raise Refused(problems.REFUSAL)
    if finish == "length":
        raise BadAnswer(problems.ANSWER_CUT)
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    text = str(content).strip()
    if not text:  # a server may hold the reasoning to the schema instead; a draft amid other words is no answer
        thoughts = (str(message.get(name)).strip() for name in _REASONING)
        text = next((each for each in thoughts if each.startswith("{") and each.endswith("}")), "")
    # A source may itself speak of these tags, so an answer that is whole JSON is taken as it is.
    starts = [0] * text.startswith(("{", "```")) + [end.end() for end in _END_OF_REASONING.finditer(text)]
    for start in starts or [0] * (not text.startswith("<think")):
        try:
            found, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{", start))
            return answer.model_validate(_storable(found)).model_dump()
        except (ValueError, ValidationError, RecursionError):
            continue
    raise BadAnswer(problems.INVALID_ANSWER)


def read_usage(reply: dict[str, Any]) -> tuple[int, int]:
    """The prompt and answer tokens that the server reports, or 0."""
    usage = reply.get("usage")
    counts = [usage.get(name) if isinstance(usage, dict) else 0 for name in ("prompt_tokens", "completion_tokens")]
    prompt, answer = (count if isinstance(count, int) else 0 for count in counts)
    return prompt, answer


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return {key: _storable(item) for key, item in value.items()} if isinstance(value, dict) else value
