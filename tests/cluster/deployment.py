"""A whole cluster on loopback, and launching work on it as the UI's buttons do."""

from contextlib import contextmanager

import httpx

from tests.cluster.services import broker, falkordb, postgres


@contextmanager
def servers():
    """The variables that every machine of the cluster is given, beside VYSOL_HOME."""
    with broker() as queue, postgres() as database, falkordb() as graph:
        yield {"VYSOL_CATALOG_URL": database, "VYSOL_GRAPH_URL": graph, "VYSOL_BROKER_URL": queue}


def ask(ui, query, **variables):
    reply = httpx.post(f"{ui.url}/graphql", json={"query": query, "variables": variables}, timeout=120, trust_env=False)
    (answer,) = reply.json()["data"].values()
    return answer


def launch_backfill(ui, keys):
    """Of the job ingest. Gives its id."""
    query = """mutation($what: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $what) {
        ... on LaunchBackfillSuccess { backfillId } ... on Error { message } } }"""
    repository = {"repositoryName": "__repository__", "repositoryLocationName": "vysol"}
    selector = {"partitionSetName": "ingest_partition_set", "repositorySelector": repository}
    answer = ask(ui, query, what={"selector": selector, "partitionNames": keys})
    assert "backfillId" in answer, answer
    return answer["backfillId"]
