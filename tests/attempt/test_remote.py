"""Folders in object storage, for a command and for the sensor."""

import json
import secrets

import fsspec
import pytest

from tests.buckets import Bucket, seaweedfs
from tests.inbox.conftest import Sensor
from tests.pipeline import WORLD, commit, forget, prose, stage, texts
from tests.sessions import openclaw, turns
from vysol_assets.attempt.record import list_attempts, read_attempt
from vysol_assets.errors import VysolError
from vysol_assets.inbox.aside import hindrances
from vysol_assets.world.reader import WorldReader

pytestmark = pytest.mark.xdist_group("buckets")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture
def bucket(server, monkeypatch):
    s3fs = pytest.importorskip("s3fs")
    with Bucket(server) as bucket:
        settings = {"endpoint_url": f"http://127.0.0.1:{bucket.server_port}", "anon": True}
        monkeypatch.setitem(fsspec.config.conf, "s3", settings | {"config_kwargs": {"retries": {"max_attempts": 0}}})
        monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        bucket.prefix = secrets.token_hex(4)
        bucket.url = f"s3://bucket/{bucket.prefix}"
        for n in (1, 2, 3, 4, 10):
            bucket.put(f"{bucket.prefix}/{n}.txt", prose(n))
        yield bucket
        bucket.shutdown()


def named(catalog, bucket):
    with WorldReader(catalog, WORLD) as reader:
        return {source.name.removeprefix(f"{bucket.url}/"): source for source in reader.sources()}


def test_a_folder_is_taken_from_all_its_pages_with_its_sidecars_and_then_follows_changes(catalog, bucket):
    bucket.put(f"{bucket.prefix}/vysol.json", '{"labels": {"release": 18}}')
    bucket.put(f"{bucket.prefix}/deep/s1.jsonl", openclaw(turns(4)))
    bucket.put(f"{bucket.prefix}/deep/.hidden.txt", "Hidden.")
    assert commit(catalog, stage(catalog, bucket.url))["added"] == 6
    assert any("continuation-token" in line for line in bucket.requests)
    sources = named(catalog, bucket)
    assert list(sources)[:5] == ["1.txt", "2.txt", "3.txt", "4.txt", "10.txt"]
    assert {(source.labels["release"], source.is_gone) for source in sources.values()} == {("18", False)}
    bucket.delete(f"{bucket.prefix}/1.txt"), bucket.delete(f"{bucket.prefix}/2.txt")
    bucket.put(f"{bucket.prefix}/moved.txt", prose(2) + "More.")
    result = commit(catalog, stage(catalog, f"{bucket.url}/", sync=True))
    assert [result[name] for name in ("added", "moved", "withdrawn", "unchanged")] == [0, 1, 1, 4]
    forget(catalog, f"{bucket.url}/3.txt")
    assert list(named(catalog, bucket))[:2] == ["moved.txt", "4.txt"]


@pytest.mark.parametrize(
    ("line", "fault", "code"),
    [
        ("continuation-token", 500, "storage_failed"),
        ("/3.txt", "cut", "storage_failed"),
        ("list-type", 403, "storage_refused"),
    ],
)
def test_a_fault_half_way_takes_nothing_and_names_nothing_in_its_message(catalog, bucket, line, fault, code):
    bucket.fault = lambda asked: fault if line in asked else None
    with pytest.raises(VysolError) as raised:
        stage(catalog, bucket.url, skip_bad=True)
    assert raised.value.code == code and bucket.prefix not in str(raised.value)
    assert (list_attempts(catalog), list(catalog.home.attempts.glob("*"))) == ([], [])
    bucket.fault = lambda asked: None
    key = stage(catalog, bucket.url)
    read_attempt(catalog, key).workspace.remove()  # it is fetched again
    commit(catalog, key)
    assert list(texts(catalog).values()) == [prose(n) for n in (1, 2, 3, 4, 10)]


def test_the_sensor_fetches_only_what_changed_and_withdraws_nothing_while_the_server_fails(catalog, bucket):
    sensor = Sensor(catalog)
    sensor.configure(f'[worlds.w]\nfolders = ["{bucket.url}"]\nsync = true')
    assert len(sensor.settle()) == 5
    bucket.put(f"{bucket.prefix}/2.txt", "Edited."), bucket.delete(f"{bucket.prefix}/3.txt")
    bucket.fault = lambda asked: 500 if "continuation-token" in asked else None
    assert (sensor.settle(), len(texts(catalog)), sensor.last.faults[WORLD].code) == ([], 5, "storage_failed")
    assert any(line.startswith(bucket.url) for line in hindrances(catalog))
    bucket.fault = lambda asked: "cut" if asked.endswith("/2.txt") else None
    assert sensor.settle() == []
    bucket.fault, bucket.requests = lambda asked: None, []
    assert sensor.settle() == ["2.txt"]
    assert (texts(catalog)[2], 3 in texts(catalog)) == ("Edited.", False)
    assert {line.rpartition("/")[2] for line in bucket.requests if line.startswith("GET") and ".txt" in line[-4:]} == {
        "2.txt"
    }


def test_any_file_system_serves_and_an_exports_companions_are_known_there(catalog):
    url = f"memory://{secrets.token_hex(4)}"
    day = [{"type": "message", "user": "U1", "text": "The boiler is fixed.", "ts": "1700000000.000100"}]
    files = {
        "users.json": [{"id": "U1", "name": "marta"}],
        "channels.json": [{"id": "C1", "name": "ops"}],
        "ops/2023-11-14.json": day,
    }
    fsspec.filesystem("memory").pipe({f"{url}/{name}": json.dumps(each).encode() for name, each in files.items()})
    commit(catalog, stage(catalog, f"{url}/ops/2023-11-14.json"))
    assert "marta" in texts(catalog)[1]
    assert commit(catalog, stage(catalog, url))["unchanged"] == 1


def test_an_objects_key_may_have_any_characters(catalog):
    url, names = f"memory://{secrets.token_hex(4)}", ["[a]* b#1?.txt", "std::io/read.txt", "std::vector.txt"]
    fsspec.filesystem("memory").pipe({f"{url.removeprefix('memory:/')}/{name}": name.encode() for name in names})
    commit(catalog, stage(catalog, url))
    assert sorted(texts(catalog).values()) == names
    assert commit(catalog, stage(catalog, *(f"{url}/{name}" for name in names)))["unchanged"] == 3


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("zip://a/b::sftp://ann:xqzsecret@127.0.0.1/a.zip", "bad_setting"),
        ("sftp://ann:xqzsecret@127.0.0.1/a", "bad_setting"),
        ("nosuch://a/b", "no_file_system"),
        ("memory://none/a.md", "missing_file"),
    ],
)
def test_an_address_that_cannot_be_read_is_refused_with_its_cause(vysol, address, code):
    refused = vysol("ingest", address, "--json", status=2)
    assert refused.row["code"] == code and "xqzsecret" not in refused.err
