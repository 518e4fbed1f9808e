"""The objects of every report. What a run did not measure is None, or empty."""

from dataclasses import dataclass, field

from warpwise.report.decoding import Record
from warpwise.report.techniques import Place, Placement, Quco, Reconvergence

Dim3 = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class Counts(Record):
    """Accesses to memory. A report may leave out those that are 0."""

    global_requests: int = 0
    global_sectors: int = 0
    shared_requests: int = 0
    shared_bank_conflicts: int = 0
    local_requests: int = 0
    constant_requests: int = 0
    remote_shared_requests: int = 0
    remote_shared_bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class Memory(Counts):
    l1_sectors: int | None = None
    l1_hit_rate: float | None = None
    l2_sectors: int | None = None
    l2_hit_rate: float | None = None
    dram_bytes: int | None = None
    dram_read_bytes: int | None = None
    dram_write_bytes: int | None = None


@dataclass(frozen=True, kw_only=True)
class Line(Counts, Place):
    warp_instructions: int
    thread_instructions: int | None = None
    steering_instructions: int = 0
    steering_thread_instructions: int = 0
    tensor_instructions: int = 0
    tensor_operations: int = 0
    stalls: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Progress(Record):
    wps_by_sm: list[float | None]
    wps_over_time: list[float | None]
    span_cycles: int


@dataclass(frozen=True, kw_only=True)
class Unit(Record):
    conflicts: int
    conflict_cycles: float
    idle: float | None = None


@dataclass(frozen=True, kw_only=True)
class Sampling(Record):
    """How sampled mode got a launch's cycles. `error` is a share of them."""

    method: str
    error: float
    timed_blocks: int
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Kernel(Record):
    """One launch."""

    name: str
    status: str | None = None
    device: int = 0
    stream: int | None = None
    grid: Dim3
    block: Dim3
    cluster: Dim3 | None = None
    registers: int
    registers_from: str | None = None
    shared_bytes: int
    theoretical_occupancy: float | None = None
    occupancy_limiter: str | None = None
    warp_instructions: int
    thread_instructions: int
    steering_instructions: int = 0
    steering_thread_instructions: int = 0
    tensor_instructions: int = 0
    tensor_operations: int = 0
    simt_efficiency: float
    cycles: int | None = None
    duration_ns: float | None = None
    start_ns: float | None = None
    end_ns: float | None = None
    extrapolated: bool = False
    sampled_blocks: int | None = None
    sampling: Sampling | None = None
    ipc: float | None = None
    tensor_utilisation: float | None = None
    achieved_occupancy: float | None = None
    stalls: dict[str, int] = field(default_factory=dict)
    wps: float | None = None
    progress: Progress | None = field(default=None, repr=False)
    units: dict[str, Unit] = field(default_factory=dict, repr=False)
    conflict_cycles_per_instruction: float | None = None
    under_utilisation: float | None = None
    counters: dict[str, int] = field(default_factory=dict)
    memory: Memory
    applied: list[str] = field(default_factory=list)
    placement: Placement | None = None
    reconvergence: Reconvergence | None = None
    quco: Quco | None = None
    lines: list[Line] = field(default_factory=list, repr=False)


@dataclass(frozen=True, kw_only=True)
class Finding(Place):
    kind: str
    kernel: str
    message: str
    other: Place | None = None


@dataclass(frozen=True, kw_only=True)
class Host(Record):
    seconds: float
    cpu_seconds: float | None = None
    kernel_cpu_seconds: float
    peak_rss_bytes: int
    threads: int
    deterministic: bool
    nondeterminism: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Report(Record):
    schema: int
    gpu: str
    mode: str
    scheduler: str
    sm_count: int | None = None
    clock_mhz: float | None = None
    compute_capability: str | None = None
    code_target: str | None = None
    code_newer_than_gpu: bool = False
    cache_control: str | None = None
    max_waves: int | None = None
    stress_seed: int | None = None
    output_valid: bool = True
    status: str | None = None
    exit_status: int | None = None
    kernels: list[Kernel]
    findings: list[Finding]
    warnings: list[str] = field(default_factory=list)
    host: Host
