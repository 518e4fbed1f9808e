"""What placement, reconvergence and the QuCo unit add to a launch's record."""

from dataclasses import dataclass, field

from warpwise.report.decoding import Record


@dataclass(frozen=True, kw_only=True)
class Place(Record):
    file: str
    line: int
    path: str = ""


@dataclass(frozen=True, kw_only=True)
class Forecast(Record):
    cycles: float
    bound: str


@dataclass(frozen=True, kw_only=True)
class PlacedArray(Place):
    name: str
    bytes: int
    pattern: str
    read_only: bool
    from_: str
    to: str
    note: str
    legal: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class RankedPlacement(Record):
    memories: list[str]
    cycles: float
    latency_sum: float


@dataclass(frozen=True, kw_only=True)
class Placement(Record):
    arrays: list[PlacedArray]
    left_alone: str
    occasion: str
    copy_cycles: float
    before: Forecast
    after: Forecast
    searched_cycles: float | None = None
    effort: dict[str, int] = field(default_factory=dict)
    ranking: list[RankedPlacement] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    threshold: int | None = None
    cycles: int | None = None
    simt_efficiency: float | None = None


@dataclass(frozen=True, kw_only=True)
class Candidate(Record):
    pattern: str
    name: str
    hinted: bool
    start: Place
    point: Place
    reason: str = ""
    threshold: int | None = None
    max_registers: int | None = None
    before: Trial | None = None
    after: Trial | None = None
    thresholds: list[Trial] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Reconvergence(Record):
    predictions: list[Candidate]
    rejected: list[Candidate]
    left_alone: str = ""
    reused: bool
    trials: int
    trial_cycles: int


@dataclass(frozen=True, kw_only=True)
class Queue(Record):
    kind: str
    slots: int
    reason: str
    slot_bytes: int
    data_offset: int
    barrier_offset: int


@dataclass(frozen=True, kw_only=True)
class Quco(Record):
    firmware: str
    firmware_bytes: int
    firmware_instructions: int
    firmware_cycles: int
    firmware_sm_cycles: float
    policy: str
    transport: str
    intensity: float
    intensity_from: str
    work_per_column: dict[str, float] = field(default_factory=dict)
    tile: int
    tile_reason: str
    blocks: int
    blocks_per_sm: int
    shared_bytes: int
    bound: str
    predicted_cycles: int | None = None
    queues: list[Queue] = field(default_factory=list)
