"""The cores and memory that a cluster has at the moment, and asking its autoscaler for more."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import ray
from ray._private import state
from ray.autoscaler.sdk import request_resources

# The threads of a larger crew would queue for Python's lock, and its cores are seldom free at once.
LARGEST_CREW = 8
BYTES_PER_WORKER = 256_000_000  # of input: a few seconds of work
USUAL_MEMORY = 2e9  # of a core, until a node has joined
SURVEY_SECONDS, REMINDER_SECONDS = 1, 60


class Survey(NamedTuple):
    nodes: int
    cores: int
    crew: int
    memory_per_core: float


def survey() -> Survey:
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
    cores = [int(node["Resources"]["CPU"]) for node in nodes]
    # A crew that needs cores which other programs hold might never start.
    free = [int(own.get("CPU", 0)) for own in state.available_resources_per_node().values()]
    crew = min([LARGEST_CREW, *cores, max([1, *free])])
    memory = (node["Resources"].get("memory", 0) / node["Resources"]["CPU"] for node in nodes)
    return Survey(len(nodes), sum(cores), crew, min(memory, default=USUAL_MEMORY))


class Capacity:
    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.requested = say, 0
        self._latest, self._taken = survey(), time.monotonic()

    def now(self) -> Survey:
        """Waits until the cluster has a core."""
        reminded = -math.inf
        while not self._recent().cores:
            self.request(1)
            if time.monotonic() - reminded > REMINDER_SECONDS:
                reminded = time.monotonic()
                self.say(
                    "Waiting for a worker: the cluster has no CPU for tasks yet. Its autoscaler "
                    "has been asked for one; if it has none, add a node."
                )
            time.sleep(SURVEY_SECONDS / 2)
        return self._latest

    def _recent(self) -> Survey:
        if time.monotonic() - self._taken > SURVEY_SECONDS:
            latest, self._taken = survey(), time.monotonic()
            # Our own tasks hold cores too, so a crew shrinks only with the nodes.
            crew = min(self._latest.crew, latest.cores // max(1, latest.nodes))
            self._latest = latest._replace(crew=crew) if self._latest.cores and crew else latest
        return self._latest

    def request(self, cores: int) -> None:
        """A request replaces any other program's, so it is made only if the cluster must grow."""
        if cores > max(self.requested, self._latest.cores):
            self.requested = cores
            request_resources(num_cpus=cores)

    def release(self) -> None:
        if self.requested:
            request_resources(num_cpus=0)
