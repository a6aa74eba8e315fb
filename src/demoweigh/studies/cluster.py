"""Jobs on Ray: a cluster that is already running, or one started here on the loopback address."""

import os
import socket
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from types import ModuleType
from unittest import mock
from urllib.parse import urlsplit

from demoweigh.errors import InputError, import_extra
from demoweigh.studies.workers import RETRIES, WORKER_ENVIRONMENT, Item, Result, WorkerLost

LOOPBACK_NAMES = ("local", "localhost", "127.0.0.1", "::1")


def run_on_ray(
    job: Callable[[Item], Result], items: Sequence[Item], address: str, workers: int | None
) -> Generator[tuple[Item, Result | WorkerLost], None, None]:
    """Start `items` in order, at most `workers` at once, and yield each with its result as it finishes."""
    with connected(address, workers) as ray:
        options = {"num_cpus": 1, "max_retries": RETRIES, "runtime_env": {"env_vars": WORKER_ENVIRONMENT}}
        remote = ray.remote(**options)(lambda item: job(item))
        waiting = iter(items)
        running = {remote.remote(item): item for item in islice(waiting, workers or None)}
        try:
            while running:
                [finished], _ = ray.wait(list(running))
                try:
                    outcome = ray.get(finished)
                except ray.exceptions.RayError as error:
                    outcome = WorkerLost(str(error))
                yield running.pop(finished), outcome
                running |= {remote.remote(item): item for item in islice(waiting, 1)}
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


@contextmanager
def connected(address: str, cpus: int | None = None) -> Iterator[ModuleType]:
    """Ray, connected to `address` for as long as the block lasts. A connection made earlier is kept."""
    ray = import_extra("ray", "ray")
    if ray.is_initialized():
        yield ray
        return
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        start = {"num_cpus": cpus or None, "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
        try:
            place = urlsplit(address if "://" in address else f"//{address}")
            if place.port:  # Ray itself would go on trying for many minutes
                socket.create_connection((place.hostname, place.port), timeout=10).close()
            if place.hostname in LOOPBACK_NAMES:
                stack.enter_context(_loopback_only())
            stack.callback(ray.shutdown)
            ray.init(address, logging_level="ERROR", **(start if address == "local" else {}))
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"Could not use Ray at {address} ({error}). Give the host:port that `ray start` printed, "
                "or local to start Ray on this machine."
            ) from error
        yield ray


@contextmanager
def _loopback_only() -> Iterator[None]:
    """Keep Ray from reaching outside this machine, which its public options do not.

    Outside its single-machine mode, Ray swaps 127.0.0.1 for the address that routes to a public DNS server.
    And its API server, which starts even without the dashboard and usage reports, queries the cloud
    providers' metadata addresses.
    """
    with (
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield
