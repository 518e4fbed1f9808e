"""What an application of examples/delegation supplies to be tuned and measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from results.lab import ROOT, Build, Run

PASCAL, HOPPER = "gtx1080ti", "h100"
ARCHITECTURES = {PASCAL: "sm_75", HOPPER: "sm_90"}
CONTENTIONS = ("low", "medium", "high")
LOCKS, LOCK_FREE, DELEGATED, CLUSTER = "locks", "lock-free", "delegated", "cluster"

Settings = Mapping[str, int]
Space = Mapping[str, Sequence[int]]  # Each setting's values. A search starts from the first.

THREADS: Space = {"threads": (2048, *(1 << power for power in range(5, 19)))}
_ANY_KEYS: Space = {**THREADS, "spacing": (1, 8, 32), "test": (1, 0), "backoff": (0, 1024, 8192)}
ONE_KEY: Space = {**_ANY_KEYS, "combine": (1, 0)}
SEVERAL_KEYS: Space = {**_ANY_KEYS, "hold": (0, 1)}


@dataclass(frozen=True)
class Application:
    name: str
    inputs: Mapping[str, str]  # For each contention, the arguments after the variant.
    baselines: Mapping[str, Space]  # Locks, and any other variant without delegation.

    def run(self, variant: str, contention: str, gpu: str, settings: Settings) -> Run:
        source = ROOT / "examples" / "delegation" / f"{self.name}.cu"
        words = (f"{key}={value}" for key, value in settings.items())
        arguments = (variant, *self.inputs[contention].split(), *words)
        return Run(Build(source, (f"-arch={ARCHITECTURES[gpu]}",)), gpu, arguments)
