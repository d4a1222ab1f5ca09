"""The ways in which asking a model can fail. No error keeps anything that the server said."""

from vysol_assets.errors import Kind, Problem, VysolError


class BadAnswer(VysolError):
    """This request got no usable answer, but the next may. Any other error stops the work."""


class Refused(BadAnswer):
    """The server or the model would not take this content. The same question with less around it may pass."""


class Unexplained(VysolError):
    """The server does not say whether the fault is this request's or every request's."""


class Late(Unexplained):
    """Each try ran out of time: the server hangs, or the model runs on over this text."""


class Unsupported(VysolError):
    """The server named a parameter that it does not take. `ids["parameter"]` is one of ours."""


class Crowded(VysolError):
    """The requests under way overflowed the window together."""


class CallLimit(VysolError):
    """The work has reached the limit that the user set. What is left stays pending, and nothing has failed."""


NO_SERVER_NAMED = Problem(
    "llm_server_not_named",
    "A model is named, but neither its server nor a key for OpenAI's, so nothing was sent.",
    "Set VYSOL_LLM_BASE_URL, or VYSOL_LLM_API_KEY to use OpenAI.",
    Kind.INPUT,
)
NO_MODEL_NAMED = Problem(
    "llm_not_configured",
    "The extractor is llm, but no model is named.",
    "Set VYSOL_LLM_MODEL, and VYSOL_LLM_BASE_URL for any server but OpenAI's.",
    Kind.INPUT,
)
WINDOW_UNKNOWN = Problem(
    "llm_window_unknown",
    "The server does not report the context window that it serves.",
    "Set VYSOL_LLM_CONTEXT_WINDOW, in tokens.",
    Kind.INPUT,
)
WINDOW_TOO_SMALL = Problem(
    "llm_window_too_small",
    "The context window is too small for the prompts.",
    "Serve the model with a larger one, and set VYSOL_LLM_CONTEXT_WINDOW to it.",
    Kind.INPUT,
)
KEY_REFUSED = Problem("llm_key_refused", "The model server refused the key.", "Check VYSOL_LLM_API_KEY, and run again.")
NO_CREDIT = Problem("llm_no_credit", "The account has no credit or quota left.", "Add some, and run again.")
DAILY_QUOTA = Problem(
    "llm_daily_quota",
    "The account has used up its quota for the day.",
    "Run again when it is renewed, or raise it; finished work is kept.",
    Kind.TRANSIENT,
)
ABOVE_RATE_LIMIT = Problem(
    "llm_above_rate_limit",
    "A single request has more tokens than the account may use in a minute, so waiting cannot help.",
    "Set VYSOL_LLM_CONTEXT_WINDOW below that limit, or have the limit raised.",
)
UNKNOWN_MODEL = Problem(
    "llm_unknown_model",
    "The server has no such model, or no such address.",
    "Check VYSOL_LLM_MODEL, and that VYSOL_LLM_BASE_URL ends as the server's manual says, most often in /v1.",
)
REJECTED = Problem(
    "llm_rejected",
    "The model server rejected a request, or did not answer as an OpenAI-compatible one does.",
    "Check VYSOL_LLM_BASE_URL, max_answer_tokens and extra_body. The server's own log gives its reason.",
)
UNAVAILABLE = Problem(
    "llm_unavailable",
    "The model server stayed unreachable, failing or overloaded.",
    "Check the server and VYSOL_LLM_BASE_URL, and run again; finished work is kept.",
    Kind.TRANSIENT,
)
OVERFLOW = Problem(
    "llm_overflow",
    "The server says that a request exceeds its context window, which is thus smaller than VySol was told.",
    "Lower VYSOL_LLM_CONTEXT_WINDOW, or name the model's own tokenizer in VYSOL_LLM_TOKENIZER.",
)
TRUNCATED = Problem(
    "llm_truncated",
    "The server read fewer tokens than were sent: it drops the excess in silence.",
    "Set VYSOL_LLM_CONTEXT_WINDOW to the window that it really serves, or serve a larger one.",
)
CALL_LIMIT = Problem("llm_call_limit", "The limit on model calls is reached.", "Run again to go on.")
CLOSED = Problem("llm_closed", "The work was stopped.", "Run again to go on.", Kind.TRANSIENT)

INVALID_ANSWER = Problem(
    "llm_invalid_answer",
    "The answer is not the JSON that was asked for.",
    "Run vysol retry with a higher temperature, a stronger model, or a server that enforces JSON schemas.",
)
REFUSAL = Problem(
    "llm_refusal",
    "The model, or a filter before it, refused to answer.",
    "Run vysol retry with another model or server.",
)
ANSWER_CUT = Problem(
    "llm_answer_cut",
    "The answer did not fit in the room that was left for it.",
    "Lower --subchunk-size or prompt_share, or raise reasoning_tokens; then run vysol retry.",
)
ANSWER_LATE = Problem(
    "llm_answer_late",
    "The answer did not come within timeout_seconds, though the server answers other requests.",
    "Raise timeout_seconds, or lower --subchunk-size; then run vysol retry.",
)
OF_ONE_REQUEST = (ANSWER_LATE, INVALID_ANSWER, REFUSAL, ANSWER_CUT, REJECTED)
