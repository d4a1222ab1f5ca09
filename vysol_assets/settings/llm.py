"""The `[llm]` table of vysol.toml. The variable VYSOL_LLM_<NAME> outranks each of its settings."""

from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from vysol_assets.settings.base import Settings

OPENAI_URL = "https://api.openai.com/v1"
_OUR_FIELDS = {
    "model",
    "messages",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "response_format",
    "stream",
    "n",
}


class LlmSettings(Settings):
    model: str | None = Field(default=None, min_length=1, description="The model's name on its server.")
    base_url: str = Field(default=OPENAI_URL, repr=False, description="The server's OpenAI-compatible address.")
    context_window: int | None = Field(default=None, ge=1, description="In tokens. Default: what the server reports.")
    prompt_share: float = Field(default=0.75, gt=0, le=0.95, description="How much of the window a prompt may take.")
    reasoning_tokens: int = Field(default=0, ge=0, description="Room that is set aside for the model's reasoning.")
    max_answer_tokens: int = Field(default=16_384, ge=1, description="The longest answer that the model may give.")
    tokenizer: str | None = Field(
        default=None, min_length=1, description="A tiktoken encoding, hf:NAME, or `bound`. Default: the best to be had."
    )
    check_truncation: bool = Field(default=True, description="Stop if the server reports too few prompt tokens.")
    temperature: float = Field(default=0, ge=0, le=2, description="The sampling temperature.")
    extra_body: dict[str, JsonValue] = Field(
        default={}, repr=False, description="More fields for each chat request, such as reasoning_effort."
    )
    concurrency: int | None = Field(default=None, ge=1, le=256, description="Most requests at once.")
    requests_per_minute: float | None = Field(default=None, gt=0, description="Most requests a minute.")
    timeout_seconds: float = Field(default=600, gt=0, description="How long one whole answer may take.")
    retries: int = Field(default=6, ge=0, description="How often a request is sent again after a passing fault.")
    max_calls: int | None = Field(default=None, ge=0, description="Most calls to model servers in one run.")
    input_price: float | None = Field(default=None, ge=0, description="The price of a million prompt tokens.")
    output_price: float | None = Field(default=None, ge=0, description="The price of a million answer tokens.")
    embedding_price: float | None = Field(default=None, ge=0, description="The price of a million embedded tokens.")
    embedding_model: str | None = Field(default=None, min_length=1, description="Embed on a server, with this model.")
    embedding_base_url: str | None = Field(default=None, repr=False, description="That server. Default: base_url.")

    @field_validator("base_url", "embedding_base_url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:  # its message quotes the address, which may hold a password
            valid = False
        if not valid:
            raise ValueError("must be an http:// or https:// address")
        return parts._replace(path=parts.path.rstrip("/") or "/v1").geturl()

    @field_validator("extra_body")
    @classmethod
    def _leaves_ours(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if ours := sorted(_OUR_FIELDS & fields.keys()):
            raise ValueError(f"may not hold {', '.join(ours)}, which VySol decides")
        return fields

    def cost(self, prompt_tokens: int, answer_tokens: int, embedded_tokens: int = 0) -> float | None:
        prices = (self.input_price, self.output_price, self.embedding_price)
        amounts = zip((prompt_tokens, answer_tokens, embedded_tokens), prices, strict=True)
        return None if set(prices) == {None} else round(sum(n * (price or 0) for n, price in amounts) / 1e6, 6)


class ServerSettings(LlmSettings):
    """With the keys, which are never read from a file."""

    api_key: str | None = Field(default=None, repr=False)
    embedding_api_key: str | None = Field(default=None, repr=False)
