"""A scripted OpenAI-compatible server on loopback, for tests and benchmarks. It is no model: it answers by rule.

It counts tokens with tiktoken, and rejects what overflows its window. Its rules:

- Capitalized words are entities, and a sentence that names two is a fact about the first and the last.
- "Dr X" is the same entity as "X". Facts with the same words in any order are duplicates.
- "X lives in Y" contradicts X's living anywhere else, and "since 2001" dates a fact.
"""

import ast
import json
import random
import re
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tiktoken

from tests.tiktoken_cache import use_tiktoken_cache
from vysol_assets.models.llm.client import HARMLESS

MODEL = "scripted"
_NAME = re.compile(r"(?:Dr )?\b[A-Z][a-z]+\b")


@dataclass
class Call:
    kind: str  # the title of the answer's schema
    prompt: str
    tokens: int
    body: dict
    time: float

    @property
    def is_check(self):
        """Whether it holds the text by which a fault of the server is told from one of a source."""
        return self.body["messages"][-1]["content"].startswith(f"{HARMLESS}\n\nAnswer in JSON")


class ScriptedServer:
    """`flavour` is whose routes it has beside OpenAI's: openai, llama.cpp, vllm or ollama."""

    def __init__(self, window=8192, flavour="openai", latency=0.0):
        use_tiktoken_cache()
        self._encoding = tiktoken.get_encoding("cl100k_base")
        self.window, self.flavour, self.latency = window, flavour, latency
        self.key = None
        self.drops_excess = False  # as Ollama does
        self.loaded, self.slots, self.model_path = False, 4, None
        self.usual_window, self.longest_window = None, None  # Ollama's, if a request can change the window
        self.calls, self.rejected, self.embedded = [], [], []
        self.embedding_calls = 0
        self.requests = []  # the path and headers of each
        self.faults = deque()  # (status, body, headers) for the next calls
        self.intercept = lambda call: None  # may return such a triple
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    @property
    def environment(self):
        told = {"VYSOL_LLM_CONTEXT_WINDOW": str(self.window)} if self.flavour == "openai" else {}
        return {"VYSOL_LLM_MODEL": MODEL, "VYSOL_LLM_BASE_URL": self.url, **told}

    def of_kind(self, kind):
        return [call for call in self.calls if call.kind == kind]

    def tokens(self, text):
        return self._encoding.encode_ordinary(text)

    def route(self, path, body, authorization):
        if self.key and authorization != f"Bearer {self.key}":
            return 401, {"error": {"message": f"Incorrect API key: {authorization}"}}, {}
        if path == "/v1/chat/completions":
            return self._complete(body)
        if path == "/v1/embeddings":
            with self._lock:
                self.embedded += body["input"]
                self.embedding_calls += 1
            data = [{"index": n, "embedding": embedding(text)} for n, text in enumerate(body["input"])]
            return 200, {"data": data, "usage": {"prompt_tokens": sum(map(len, map(self.tokens, body["input"])))}}, {}
        if self.flavour == "ollama" and path in ("/api/generate", "/api/chat"):
            return self._as_ollama(body)
        running = [{"name": f"{MODEL}:latest", "context_length": self.window}] * self.loaded
        text = body.get("content") or body.get("prompt") or json.dumps(body.get("messages"))
        routes = {
            "openai": {"/v1/models": {"data": [{"id": MODEL, "context_length": 1_000_000}]}},
            "llama.cpp": {
                "/props": {
                    "default_generation_settings": {"n_ctx": self.window},
                    "total_slots": self.slots,
                    "model_path": self.model_path,
                },
                "/apply-template": {"prompt": text},
            },
            "vllm": {"/v1/models": {"data": [{"id": MODEL, "max_model_len": self.window, "owned_by": "vllm"}]}},
            "ollama": {"/api/ps": {"models": running}},
        }[self.flavour]
        if path == "/tokenize" and self.flavour in ("llama.cpp", "vllm"):
            return 200, {"tokens": self.tokens(text)}, {}
        return (200, routes[path], {}) if path in routes else (404, {"error": {"message": "no such route"}}, {})

    def _as_ollama(self, body):
        if body["model"] != MODEL:
            return 404, {"error": "model not found"}, {}
        self.loaded = True
        if self.usual_window:
            self.window = min(body["options"].get("num_ctx", self.usual_window), self.longest_window)
        if "messages" not in body:
            return 200, {"done": True}, {}
        _, reply, _ = self._complete(body)
        counts = {"prompt_eval_count": reply["usage"]["prompt_tokens"], "eval_count": 1}
        return 200, {"message": reply["choices"][0]["message"], "done_reason": "stop", **counts}, {}

    def _complete(self, body):
        if body["model"] != MODEL:
            return 404, {"error": {"code": "model_not_found"}}, {}
        prompt = "\n".join(message["content"] for message in body["messages"])
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        is_schema_seen = schema and self.flavour not in ("llama.cpp", "ollama")
        tokens = len(self.tokens(prompt)) + len(self.tokens(json.dumps(schema) if is_schema_seen else "")) + 12
        kind = (schema or json.loads(prompt.rpartition("\n")[2]))["title"]
        call = Call(kind, prompt, tokens, body, time.monotonic())
        with self._lock:
            self.calls.append(call)
            fault = self.faults.popleft() if self.faults else None
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            time.sleep(self.latency)
            if fault := fault or self.intercept(call):
                return fault
        finally:
            with self._lock:
                self._at_once -= 1
        if tokens + body.get("max_tokens", 0) > self.window and not self.drops_excess:
            self.rejected.append(call)
            return 400, {"error": {"code": "context_length_exceeded", "message": prompt}}, {}
        content = json.dumps(_blank(prompt) if call.is_check else _ANSWERS[kind](prompt))
        usage = {"prompt_tokens": min(tokens, self.window), "completion_tokens": len(self.tokens(content))}
        return completion(content, usage=usage)


def completion(content, finish="stop", usage=None, **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    return 200, {"object": "chat.completion", "choices": [choice], "usage": usage}, {}


def embedding(text, dimensions=64):
    """A bag of words, so that texts which share words are near each other."""
    vector = [0.0] * dimensions
    for word in re.findall(r"\w+", text.lower()) or [text]:
        rng = random.Random(zlib.crc32(word.encode()))
        vector = [value + rng.random() - 0.5 for value in vector]
    return vector


class _Http(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients that are killed, or time out, leave in the middle of a reply."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.script.requests.append((self.path, self.headers))
        status, reply, headers = self.server.script.route(
            self.path.partition("?")[0], body, self.headers.get("Authorization")
        )
        data = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json", "Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def tagged(prompt, *tags):
    """What stands between the first of these tags that the prompt has, and its end."""
    return next(found[1] for tag in tags if (found := re.search(f"<{tag}>\n(.*?)\n</{tag}>", prompt, re.DOTALL)))


def episode_of(prompt):
    return tagged(prompt, "TEXT", "CURRENT MESSAGE", "CURRENT_MESSAGE")


def _blank(prompt):
    schema = json.loads(prompt.rpartition("\n")[2])
    return {name: [] if "items" in schema["properties"][name] else "" for name in schema.get("required", ())}


def _entities(prompt):
    names = dict.fromkeys(_NAME.findall(episode_of(prompt)))
    return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in names]}


def _edges(prompt):
    edges = []
    for sentence in re.findall(r"[^.\n]+\.", episode_of(prompt)):
        names, year = _NAME.findall(sentence), re.search(r"since (\d{4})", sentence)
        if len(names) > 1 and names[0] != names[-1]:
            ends = {"source_entity_name": names[0], "target_entity_name": names[-1]}
            relation = "LIVES_IN" if " lives in " in sentence else "KNOWS"
            since = year and f"{year[1]}-01-01T00:00:00Z"
            edges.append(ends | {"relation_type": relation, "fact": sentence.strip(), "valid_at": since})
    return {"edges": edges}


def _same_entities(prompt):
    known = {e["name"].removeprefix("Dr "): e["candidate_id"] for e in json.loads(tagged(prompt, "EXISTING ENTITIES"))}
    return {
        "entity_resolutions": [
            {"id": e["id"], "name": e["name"], "duplicate_candidate_id": known.get(e["name"].removeprefix("Dr "), -1)}
            for e in json.loads(tagged(prompt, "ENTITIES"))
        ]
    }


def _same_facts(prompt):
    new, alike = tagged(prompt, "NEW FACT"), ast.literal_eval(tagged(prompt, "EXISTING FACTS"))
    others = alike + ast.literal_eval(tagged(prompt, "FACT INVALIDATION CANDIDATES"))
    dweller, lives, _ = new.partition(" lives in ")

    def words(fact):
        return sorted(re.findall(r"\w+", fact))

    return {
        "duplicate_facts": [e["idx"] for e in alike if words(e["fact"]) == words(new)],
        "contradicted_facts": [e["idx"] for e in others if lives and e["fact"].startswith(dweller + lives)],
    }


def _entity_summaries(prompt):
    entities = json.loads(tagged(prompt, "ENTITIES"))
    return {"summaries": [{"name": e["name"], "summary": e["summary"][:300] or e["name"]} for e in entities]}


def _summary(prompt):
    material = tagged(prompt, "TEXT", "PARTS")
    return {"summary": f"{' '.join(material.split()[:30])[:300]} ({zlib.crc32(material.encode())})"}


_ANSWERS = {
    "ExtractedEntities": _entities,
    "ExtractedEdges": _edges,
    "NodeResolutions": _same_entities,
    "EdgeDuplicate": _same_facts,
    "EdgeTimestamps": lambda prompt: {"valid_at": None, "invalid_at": None},
    "SummarizedEntities": _entity_summaries,
    "Summary": _summary,
}


def cast(size, seed=0):
    """Names that the rules take for entities."""
    rng = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return list(dict.fromkeys("".join(rng.choices(syllables, k=3)).title() for _ in range(size)))


def story(paragraphs, people=40, facts=4, filler=0, seed=0):
    """Paragraphs about a recurring cast. Each has so many dated facts, and so many words that name nobody."""
    rng, names = random.Random(seed), cast(people)
    verbs = ("met", "wrote to", "sailed with", "sold a boat to", "quarrelled with", "sheltered", "taught")
    words = ("river", "stone", "lamp", "quiet", "under", "morning", "carried", "seven", "harbour", "letter", "grey")

    def fact():
        one, other = rng.sample(names, 2)
        return f"{one} {rng.choice(verbs)} {other} by the {rng.choice(words)} since {rng.randrange(1900, 2000)}."

    return [
        " ".join([*(fact() for _ in range(facts)), *rng.choices(words, k=filler)]) + ".\n\n" for _ in range(paragraphs)
    ]


def aliased(paragraphs):
    """One name in five has a title, and no fact has a date."""
    rng = random.Random(0)
    undated = (re.sub(r" since \d+", "", text) for text in paragraphs)
    return [re.sub(r"[A-Z][a-z]+", lambda name: "Dr " * (rng.random() < 0.2) + name[0], text) for text in undated]


@pytest.fixture
def server(monkeypatch):
    """A scripted server that the environment names, for embeddings too. Faults are not waited for."""
    with ScriptedServer() as running:
        for name, value in (running.environment | {"VYSOL_LLM_EMBEDDING_MODEL": "bag-of-words"}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)
        yield running
