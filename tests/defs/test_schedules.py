"""Retrying and sweeping with nobody asking."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from tests.defs.launching import REPOSITORY, RESOURCES, execute
from tests.pipeline import WORLD, commit, ingest, prose, registered, stage
from tests.scripted_llm import completion
from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog import schema
from vysol_assets.catalog.attempts import record_error
from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.extractors.extractor import Extractor
from vysol_assets.graph.step import load_attempt
from vysol_assets.maintenance.retry import catch_up
from vysol_assets.models.llm.problems import BadAnswer, CallLimit

TROUBLE = Problem("trouble", "It went wrong.", "Try again.", Kind.TRANSIENT)
SMALL = {"chunk_size": 700}


def due(instance, name):
    with dg.build_schedule_context(instance, datetime.now(UTC), RESOURCES, REPOSITORY) as context:
        return REPOSITORY.get_schedule_def(name).evaluate_tick(context).run_requests


@pytest.fixture
def extracting(monkeypatch, store):
    """Sets what the next extractions raise, in turn: None for one that succeeds, as all later ones do."""
    script, real = [], Extractor.extract

    def extract(*arguments):
        if script and (error := script.pop(0)):
            raise error(TROUBLE)
        return real(*arguments)

    monkeypatch.setattr(Extractor, "extract", extract)
    monkeypatch.setattr(Extractor, "reads_graph", True)
    return lambda *errors: script.extend(errors)


def states(catalog):
    return {episode.state for episode in registered(catalog)}


def test_failed_episodes_are_retried_and_then_nothing_is_due(catalog, extracting, instance, write):
    extracting(None, BadAnswer)
    ingest(catalog, write("a.txt", prose(1)), splitter=SMALL)
    assert execute(instance, "retry_episodes", *due(instance, "hourly_retry")).success
    assert (states(catalog), due(instance, "hourly_retry")) == ({"loaded"}, [])


def test_the_same_episodes_are_retried_three_times_at_most(catalog, extracting, instance, write):
    extracting(*[BadAnswer] * 4)
    ingest(catalog, write("a.txt", "Refused."))
    for _ in range(3):
        assert not execute(instance, "retry_episodes", *due(instance, "hourly_retry")).success
    assert (states(catalog), due(instance, "hourly_retry")) == ({"failed"}, [])


@pytest.mark.parametrize("held_back", ["limit reached", "no graph"])
def test_what_the_user_held_back_is_left_alone(catalog, extracting, instance, write, held_back):
    extracting(BadAnswer, CallLimit if held_back == "limit reached" else None)
    ingest(catalog, write("a.txt", prose(1)), splitter=SMALL)
    if held_back == "no graph":
        commit(catalog, stage(catalog, write("b.txt", prose(2))))
    assert "failed" in states(catalog)
    assert due(instance, "hourly_retry") == []


def test_it_pays_for_nothing_that_was_ingested_under_a_limit_and_goes_on_with_the_rest(
    catalog, instance, write, server
):
    server.intercept = lambda call: completion("{", "length")
    ingest(catalog, write("a.txt", "Anna met Boris."), extractor="llm", max_llm_calls=50)
    assert (states(catalog), due(instance, "hourly_retry")) == ({"failed"}, [])
    ingest(catalog, write("b.txt", "Carl met Dora."), extractor="llm")
    server.intercept = lambda call: None
    execute(instance, "retry_episodes", *due(instance, "hourly_retry"))
    assert [episode.state for episode in registered(catalog)] == ["failed", "loaded"]


def test_a_sensors_load_goes_on_after_an_outage_unless_a_user_has_since_stopped_it(
    catalog, extracting, instance, write
):
    key = stage(catalog, write("a.txt", prose(1)), splitter=SMALL, graph={"extractor": "none"})
    commit(catalog, key)
    extracting(None, VysolError, None, CallLimit)
    with pytest.raises(VysolError) as outage:
        load_attempt(catalog, key)
    record_error(catalog, key, outage.value)
    assert due(instance, "hourly_retry") == []
    with catalog.write() as db:
        db.execute(schema.attempts.update().values(origin="sensor"))
    assert len(due(instance, "hourly_retry")) == 1
    assert catch_up(catalog, WORLD)["graph"]["stopped"]
    assert due(instance, "hourly_retry") == []


def test_a_workspace_is_swept_after_a_day_unless_a_run_waits_for_it(catalog, instance, write):
    idle, awaited = (stage(catalog, write(name, name)) for name in ("a.txt", "b.txt"))
    instance.add_run(dg.DagsterRun("ingest", tags={"dagster/partition": awaited}))
    assert due(instance, "hourly_sweep") == []
    with catalog.write() as db:
        db.execute(schema.attempts.update().values(touched_at=datetime.now(UTC) - timedelta(hours=25)))
    assert execute(instance, "sweep_workspaces", *due(instance, "hourly_sweep")).success
    assert [read_attempt(catalog, key).state for key in (idle, awaited)] == ["abandoned", "staged"]
    assert due(instance, "hourly_sweep") == []
