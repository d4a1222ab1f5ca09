"""What makes a stored answer the answer to a request."""

from contextlib import closing

import pytest

from tests.models.llm.asking import ASKER, ask
from tests.scripted_llm import ScriptedServer
from vysol_assets.catalog.answers import Answers
from vysol_assets.catalog.schema import answers
from vysol_assets.models.llm.cache import Origin
from vysol_assets.models.llm.embedder import ServerEmbedder, embed_once
from vysol_assets.models.llm.meter import Meter


@pytest.mark.parametrize("setting", [{"temperature": 0.5}, {"extra_body": '{"seed": 1}'}])
def test_another_manner_of_asking_gets_another_answer(connect, server, setting):
    for settings in ({}, setting, setting, dict.fromkeys(setting, "")):
        ask(connect(**settings))
    assert len(server.calls) == 2


def test_another_server_is_asked_again_but_another_key_makes_no_other_server(connect, server, catalog, home):
    with ScriptedServer() as other:
        for url in (server.url, server.url.replace("//127.0.0.1", "//ann:pw@localhost") + "?key=k", other.url):
            ask(connect(base_url=url))
            with closing(ServerEmbedder(Meter(home.llm()))) as embedder:
                embed_once(Answers(catalog), embedder, ["text"], ASKER)
    assert [(len(each.calls), each.embedded) for each in (server, other)] == [(1, ["text"])] * 2


def test_a_server_that_names_its_weights_is_known_by_them_at_any_port(connect):
    calls = []
    for file in ("/models/a.gguf", "C:\\moved\\a.gguf", "/models/b.gguf"):
        with ScriptedServer(flavour="llama.cpp") as running:
            running.model_path = file
            ask(connect(base_url=running.url))
            calls.append(len(running.calls))
    assert calls == [1, 0, 1]


def test_what_was_stored_with_no_origin_goes_to_the_first_of_its_kind_and_to_no_other(catalog):
    stored = {"question": {"summary": "old"}, "text": "AAAA"}
    Answers(catalog).keep(stored, ASKER)
    with catalog.write() as db:
        db.execute(answers.update().values(has_origin=False))
    found = []
    for origin in (Origin("chat", "a"), Origin("chat", "b"), Origin("embedding", "c")):
        Answers(catalog).adopt(origin)
        found.append(list(Answers(catalog).recall([origin.key(request) for request in stored], ASKER).values()))
    assert found == [[{"summary": "old"}], [], ["AAAA"]]
