import json
import re
import sys
from collections import defaultdict

import dagster as dg
import pytest

from tests.defs.toy_pipeline import NAMES, everything_kept, new_attempt, only, open_instance, run
from vysol_assets.defs import audit, gate
from vysol_assets.defs.audit import find_leaks
from vysol_assets.errors import VysolError
from vysol_assets.privacy.leaks import Secrets

SUMMARY = "Done with attempt %s: chunks = %d."
PROSE = 'She said, "It\'s a café\\bar in 東京 🙂."\r\n\tAnd the rain went on and on over the harbour, all night long.\n'
SESSION = "0b7e4c1a-9d2f-4e6b-8a35-7c1d2e3f4a5b"
TINY = ["a", "1", "Started", "default", "split_chunks", "run", "ingest", "result", "true", ".", "-", "DEBUG", "step"]


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    with open_instance(tmp_path_factory.mktemp("dagster")) as instance:
        yield instance


def tidy_split(context):
    context.log.info(SUMMARY, context.partition_key, 12)
    schema = dg.TableSchema([dg.TableColumn("text", "VARCHAR"), dg.TableColumn("start", "BIGINT")])
    metadata = {
        "attempt": context.partition_key,
        "world": "my-world",
        "chunks_by_source": {"1": 12},
        "dagster/column_schema": schema,
    }
    return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion("ab" * 32))


@pytest.mark.parametrize(
    "bodies",
    [
        {},
        {
            "chunk_ordering": lambda context: audit.check_result(
                [audit.Leak("name", 1, "tag", "split_chunks", context.run.run_id)]
            )
        },
        {"committed_world": lambda context: gate.passed_version(context.instance, NAMES, "a999999-00000000")},
    ],
    ids=["success", "failed check", "uncontained error"],
)
def test_no_word_or_line_of_a_runs_own_log_raises_an_alarm(instance, bodies):
    attempt = new_attempt(instance)
    config = {"ops": {"split_chunks": {"config": {"world": "my-world"}}}}
    run_id = run(instance, attempt, run_config=config, split_chunks=tidy_split, **bodies).run_id
    audit.report_run(instance, NAMES, run_id, attempt, Secrets())
    log = everything_kept(instance, run_id)
    assert " - STEP_START - " in log
    names = [*TINY, *sorted(set(re.findall(r"\w+", log)))]
    secrets = Secrets(names, [log, *log.split("\n"), *TINY, "", " \n"], allowed=["my-world"])
    assert [names[leak.number] for leak in find_leaks(instance, [run_id], secrets) if leak.kind == "name"] == []
    assert find_leaks(instance, [run_id], secrets) == []


@pytest.fixture(scope="module")
def leaky(instance):
    """A run that puts a name of its own in each place, and a long text and tiny ones in some."""

    def parse(context):
        context.log.debug("Reading log.md")
        context.log.info(json.dumps({"text": PROSE[3:67]}))
        context.log.info(SUMMARY, "hole.md", 2)
        context.log.info('Skipped execution of step "lookalike.md".')
        context.log.info("1")
        print("stdout.md", repr(PROSE.encode()), "a")
        print("stderr.md", file=sys.stderr)
        context.log_event(dg.AssetObservation("asset_key_md", description="description.md"))
        table = dg.TableSchema([dg.TableColumn("column.md")])
        metadata = {"file": "Started", "label.md": 1, "json": {"deep": ["nested.md"]}, "table": table, "id": SESSION}
        metadata |= {"path": dg.MetadataValue.path("/books/path.md"), "number": 4111111111111111}
        metadata |= {"dagster/uri": "uri.md", "type": "type.md"}
        return dg.MaterializeResult(metadata=metadata, tags={"of": "event_tag.md"})

    def split(_):
        raise RuntimeError("outer") from ValueError("cause" + ".md", PROSE)

    attempt = new_attempt(instance)
    result = run(
        instance,
        attempt,
        only("parsed_sources", "split_chunks"),
        tags={"dagster/run_key": "run_key.md"},
        run_config={"ops": {"split_chunks": {"config": {"world": "config.md"}}}},
        parsed_sources=parse,
        split_chunks=split,
    )
    return result.run_id, attempt


def test_a_name_is_found_wherever_it_was_put(instance, leaky):
    logged = {"event", "stderr"}
    expected = {
        **dict.fromkeys(["log.md", "hole.md", "lookalike.md", "cause.md", "1"], logged),
        **{name: {"metadata"} for name in ["Started", "label.md", "nested.md", "column.md", "/books/path.md", SESSION]},
        **{name: {"tag"} for name in ["event_tag.md", "run_key.md"]},
        **{name: {"metadata"} for name in ["uri.md", "type.md"]},
        "4111111111111111": {"metadata"},
        "stdout.md": {"stdout"},
        "stderr.md": {"stderr"},
        "config.md": {"config"},
        "description.md": {"event"},
        "asset_key_md": {"event"},
    }
    names = [*expected, "innocent.md"]
    for kind, secrets in [("name", Secrets(names=names)), ("text", Secrets(texts=(f" {name}\n" for name in names)))]:
        found = defaultdict(set)
        for leak in find_leaks(instance, [leaky[0]], secrets):
            assert leak.kind == kind
            found[names[leak.number]].add(leak.where)
        assert found == expected


def test_escaped_text_is_found_with_its_source_and_step(instance, leaky):
    leaks = find_leaks(instance, [leaky[0]], Secrets(texts=iter([PROSE[:66].upper(), "x" * 999 + PROSE])))
    assert {(leak.number, leak.where, leak.step_key) for leak in leaks} == {
        (1, "event", "parsed_sources"),
        (1, "event", "split_chunks"),
        (1, "event", ""),
        (1, "stdout", ""),
        (1, "stderr", ""),
    }


def test_a_check_finds_what_an_earlier_step_of_its_own_run_printed(instance):
    def check(context):
        return audit.check_result(find_leaks(instance, [context.run.run_id], Secrets(texts=[PROSE])))

    result = run(instance, new_attempt(instance), parsed_sources=lambda _: print(PROSE), no_text_in_logs=check)
    failed = [each for each in result.get_asset_check_evaluations() if not each.passed]
    assert [each.metadata["first_leaks"].value for each in failed] == [
        f"text 0 in a run's log: stdout, no step, {result.run_id}"
    ]


def test_a_late_leak_fails_the_check_in_that_partitions_history(instance, leaky):
    run_id, attempt = leaky
    key = dg.AssetCheckKey(NAMES.asset("split_chunks"), audit.RUN_LOGS_CHECK)

    def history():
        rows = instance.event_log_storage.get_asset_check_execution_history(key, limit=10)
        return [(row.run_id, row.status.value) for row in rows if row.partition == attempt]

    assert audit.report_run(instance, NAMES, run_id, attempt, Secrets(names=["innocent.md"])) == []
    assert history() == [(run_id, "SUCCEEDED")]
    assert audit.report_run(instance, NAMES, run_id, attempt, Secrets(names=["cause.md"]))
    assert history() == [(run_id, "FAILED")]


def test_an_id_that_names_a_session_is_found_inside_known_wording(instance):
    run_id = run(
        instance,
        new_attempt(instance),
        only("parsed_sources"),
        parsed_sources=lambda context: context.log.info(SUMMARY, SESSION, 1),
    ).run_id
    assert {leak.where for leak in find_leaks(instance, [run_id], Secrets([SESSION]))} == {"event", "stderr"}


def test_a_run_that_is_gone_is_an_error_and_not_a_pass(instance):
    with pytest.raises(VysolError, match="audit_run_missing"):
        find_leaks(instance, [SESSION], Secrets())
