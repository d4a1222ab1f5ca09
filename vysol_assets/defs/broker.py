"""Celery's settings, which a run and the workers that take its steps must share.

Workers read only VYSOL_HOME, so the watched folders need to be on the UI's machine alone. With no worker, a run waits.
"""

import re
import ssl
from typing import Any
from urllib.parse import urlsplit

import redis

from vysol_assets.errors import BAD_SETTING, Kind, Problem, VysolError
from vysol_assets.settings.home import Home

BROKER_UNREACHABLE = Problem(
    "broker_unreachable",
    "The broker cannot be reached.",
    "Check VYSOL_BROKER_URL, its server and its password, then run again; finished work is kept.",
    Kind.TRANSIENT,
)
NOT_SHARED = Problem(
    "cluster_incomplete",
    "Workers need the catalog, the graph and Dagster's storage on servers.",
    "Set VYSOL_CATALOG_URL and VYSOL_GRAPH_URL beside VYSOL_BROKER_URL. If the home's dagster.yaml is older than "
    "these, remove it, and vysol ui writes one that fits.",
    Kind.INPUT,
)

LEASE_SECONDS = 20  # a step goes to another worker once its own has been silent for so long
LEASES = "unacked_index"  # where Celery notes when each step was handed out


def broker_url(home: Home) -> str:
    url = re.sub("^valkey", "redis", home.broker_url or "")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise VysolError(BAD_SETTING, "VYSOL_BROKER_URL must be a redis://, rediss://, valkey:// or valkeys:// URL")
    if not (home.catalog_url and home.graph_url):
        raise VysolError(NOT_SHARED)
    return url


def connect(home: Home) -> redis.Redis:
    """A client that has had an answer. Celery's own errors would name the host."""
    try:
        client = redis.Redis.from_url(broker_url(home), socket_connect_timeout=10, socket_timeout=10)
        client.ping()
    except (redis.RedisError, TypeError, ValueError):
        raise VysolError(BROKER_UNREACHABLE) from None
    return client


def celery_arguments(home: Home) -> dict[str, Any]:
    url = broker_url(home)
    verified = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if url.startswith("rediss") else None
    settings = {
        "broker_use_ssl": verified,
        "redis_backend_use_ssl": verified,
        "broker_transport_options": {
            "visibility_timeout": LEASE_SECONDS,
            "unacked_index_key": LEASES,
            "unacked_restore_interval": 2,
            "unacked_restore_throttle": 1,
            "unacked_mutex_expire": 5,  # a worker may be killed while it holds this too
            "priority_steps": [0],  # first come, first served: Redis would read Dagster's priorities backwards
            "socket_keepalive": True,
        },
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "redis_socket_keepalive": True,
        "task_default_queue": "dagster",
        # A step stays with the broker until it has ended. Every step may be run twice.
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "worker_deduplicate_successful_tasks": True,
        "worker_prefetch_multiplier": 1,
        "worker_concurrency": 2,  # a step uses all cores; the second slot keeps a long one from holding up the rest
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
    }
    return {"broker": url, "backend": url, "config_source": settings}
