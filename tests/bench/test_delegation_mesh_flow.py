"""Mesh refinement and maximum flow. Each checks itself, and here its output is checked again."""

import itertools
import math
import random
import re

import pytest

from results.lab import ROOT

FOLDER = ROOT / "examples" / "delegation"
VARIANTS = ("locks", "lock-free", "delegated", "cluster")
SMALL = ("threads=64", "clients=1")


@pytest.fixture
def run(warpwise, compile_cuda, tmp_path):
    def run_program(name, *arguments, files=None, options=("--mode", "functional")):
        for file, text in (files or {}).items():
            (tmp_path / file).write_bytes(text.encode())
        program = compile_cuda(FOLDER / f"{name}.cu")
        return warpwise("run", "--quiet", "--threads", 1, *options, program, *arguments)

    return run_program


def checksum(result):
    assert result.status == 0, result.stdout + result.stderr
    return re.search(r"PASS.* checksum (\w+)", result.stdout)[1]


def table(header, rows, first=1):
    lines = (f"{number} {' '.join(map(repr, row))}" for number, row in enumerate(rows, first))
    return "\n".join([f"{len(rows)} {header}", *lines, ""])


def mesh_files(points, triangles=None):
    files = {"m.node": table("2 0 0", points)}
    if triangles:
        files["m.ele"] = table("3 0", [[corner + 1 for corner in each] for each in triangles])
    return files


def read_mesh(stem):
    def rows(suffix):
        return [
            line.split() for line in stem.with_name(stem.name + suffix).read_text().splitlines()
        ]

    points = {row[0]: complex(float(row[1]), float(row[2])) for row in rows(".node")[1:]}
    return list(points.values()), [[points[each] for each in row[1:]] for row in rows(".ele")[1:]]


def angles(triangles):
    """The angle that faces each directed edge, in degrees. It is negative if that is clockwise."""
    ratios = {
        (a, b): (b - c) / (a - c)
        for corners in triangles
        for a, b, c in (corners[i:] + corners[:i] for i in range(3))
    }
    return {edge: math.degrees(math.atan2(z.imag, z.real)) for edge, z in ratios.items()}


def polygon(corners):
    return [
        (math.cos(t * math.tau / corners), math.sin(t * math.tau / corners)) for t in range(corners)
    ]


def wedge(degrees):
    return [(0, 0), (1, 0), (0.7, 0.7 * math.tan(math.radians(degrees)))]


def scattered(count, seed):
    dice = random.Random(seed)
    return [(dice.random(), dice.random()) for _ in range(count)]


SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
FRAME = [(0, 0), (9, 0), (9, 9), (0, 9), (1, 1), (8, 1), (8, 2), (1, 2)]
RING = [t for i in range(4) for j in [(i + 1) % 4] for t in ((i, j, 4 + j), (i, 4 + j, 4 + i))]
# The points, any triangles, the area, and whether the boundary has a small corner.
DOMAINS = {
    "already good": (SQUARE, None, 1, False),
    "repeated points": (2 * [*SQUARE, *scattered(20, 1)], None, 1, False),
    "close points": ([*SQUARE, (0.5, 0.5), (0.50001, 0.5)], None, 1, False),
    "lattice": ([(x, 7 * y) for x in range(6) for y in range(3)], None, 70, False),
    "slanted line": ([(i / 7, i / 21) for i in range(8)] + [(0, 1)], None, 0.5, False),
    "far from the origin": ([(5e5 + 9 * x, 4e6 + y) for x, y in SQUARE], None, 9, False),
    "one circle": (polygon(60), None, 30 * math.sin(math.tau / 60), False),
    "small corner": (wedge(2), None, wedge(2)[2][1] / 2, True),
    "hole": (FRAME, RING, 74, False),
    "clockwise": (FRAME, [each[::-1] for each in RING], 74, False),
    "pinched": ([(0, 0), (9, 0), (9, 1), (-9, 0), (-9, -1)], [(0, 1, 2), (0, 3, 4)], 9, True),
}


def in_turn(inputs):
    """Every input with every variant. The quick tests take the variants in turn, one an input."""
    return [
        pytest.param(name, variant, marks=() if variant == quick else pytest.mark.slow)
        for name, quick in zip(inputs, itertools.cycle(VARIANTS))
        for variant in VARIANTS
    ]


@pytest.mark.parametrize(("domain", "variant"), in_turn(DOMAINS))
def test_a_refined_mesh_covers_its_domain_with_good_triangles(run, tmp_path, domain, variant):
    points, triangles, area, has_small_corner = DOMAINS[domain]
    files = mesh_files(points, triangles)
    checksum(run("refine", variant, [*files][-1], "angle=25", "write=1", *SMALL, files=files))
    new_points, new_triangles = read_mesh(tmp_path / "m.1")
    assert new_points[: len(points)] == [complex(*point) for point in points]
    assert {corner for each in new_triangles for corner in each} == set(new_points)
    areas = [((b - a).conjugate() * (c - a)).imag / 2 for a, b, c in new_triangles]
    assert sum(areas) == pytest.approx(area, rel=1e-6)
    facing = angles(new_triangles)
    assert len(facing) == 3 * len(new_triangles)
    assert all(angle + facing.get((b, a), 90) < 180.1 for (a, b), angle in facing.items())
    thin = [edge for edge, angle in facing.items() if angle < 24.9]
    assert min(areas) > 0
    assert bool(thin) == has_small_corner
    assert all(abs(a) == pytest.approx(abs(b), rel=1e-3) for a, b in thin)  # Across the corner.


def test_a_refined_mesh_needs_no_more_points(run, tmp_path):
    checksum(run("refine", "locks", "random", "points=60", "write=1", *SMALL))
    again = run("refine", "locks", "random.1.ele", "write=1", *SMALL)
    assert again.stdout.startswith("0 points inserted")
    assert read_mesh(tmp_path / "random.2")[0] == read_mesh(tmp_path / "random.1")[0]


def test_a_mesh_as_people_save_it_is_the_same(run):
    clean = run("refine", "locks", "m.ele", *SMALL, files=mesh_files(FRAME, RING))
    texts = {
        "m.node": table("2 1 1", [(*point, 0.5, 1) for point in FRAME], first=0),
        "m.ele": table("3 1", [(*each, -2) for each in RING], first=0),
    }
    files = {
        name: "\ufeff# café\n" + text.replace(" ", " \t").replace("\n", " # note\r\n\r\n")
        for name, text in texts.items()
    }
    assert checksum(clean) == checksum(run("refine", "locks", "m.ele", *SMALL, files=files))


NODES, ELEMENTS = mesh_files(SQUARE, [(0, 1, 2), (0, 2, 3)]).values()


@pytest.mark.parametrize(
    ("nodes", "elements", "message"),
    [
        ("", ELEMENTS, "m.node:1: the file ends early"),
        (NODES.replace("4 2", "4 3"), ELEMENTS, "m.node:1: the dimension must be 2"),
        (NODES.replace("4 2", "9999999 2"), ELEMENTS, "m.node:1: the number of points is"),
        (NODES.replace("4 2", "5 2"), ELEMENTS, "m.node:5: the file ends early"),
        (NODES.replace("4 2", "3 2"), ELEMENTS, "m.node:5: there are more points"),
        (NODES.replace("3 1 1", "7 1 1"), ELEMENTS, "m.node:4: expected point 3 next"),
        (NODES.replace("3 1 1", "3 nan 1"), ELEMENTS, "m.node:4: 'nan' is not a number"),
        (NODES.replace("3 1 1", "3 1 1 1"), ELEMENTS, "m.node:4: expected 'NUMBER X Y'"),
        (NODES, ELEMENTS.replace("2 3 0", "2 6 0"), "m.ele:1: a triangle must have 3 nodes"),
        (NODES, ELEMENTS.replace("1 3 4", "1 3 5"), "m.ele:3: a corner is '5'"),
        (NODES, ELEMENTS.replace("1 3 4", "1 3 3"), "m.ele:3: a triangle needs three different"),
        (NODES, ELEMENTS.replace("1 3 4", "1 2 4"), "m.ele:3: this triangle overlaps"),
        (NODES.replace("4 0 1", "4 2 2"), ELEMENTS, "m.ele:3: this triangle is flat"),
        (table("2", [(i, 2 * i) for i in range(5)]), None, "m.node: all points lie on one line"),
        (table("2", [(1, 1)] * 3), None, "m.node: all points lie on one line"),
        (table("2", [*SQUARE, (0.5, 0.5), (0.5, 0.5 + 4e-9)]), None, "m.node: the mesh near (0."),
    ],
    ids=range(16),
)
def test_a_bad_mesh_is_refused(run, nodes, elements, message):
    files = {"m.node": nodes} | ({"m.ele": elements} if elements else {})
    result = run("refine", "locks", [*files][-1], *SMALL, files=files)
    assert (result.status, result.stdout) == (2, "")
    assert f"error: {message}" in result.stderr


def dimacs(nodes, arcs):
    lines = (f"a {tail} {head} {capacity}\n" for tail, head, capacity in arcs)
    return f"c a network\np max {nodes} {len(arcs)}\nn 1 s\nn {nodes} t\n" + "".join(lines)


def least_cut(nodes, arcs):
    def capacity(sides):
        return sum(weight for tail, head, weight in arcs if sides[tail - 1] < sides[head - 1])

    return min(capacity((0, *inner, 1)) for inner in itertools.product((0, 1), repeat=nodes - 2))


def tangle(seed):
    dice = random.Random(seed)
    return 9, [(dice.randint(1, 9), dice.randint(1, 9), dice.randint(0, 20)) for _ in range(40)]


MOST = 2**31 - 1
NETWORKS = {
    "no arcs": (2, []),
    "one arc": (2, [(1, 2, 5)]),
    "no path": (4, [(1, 2, 5), (3, 4, 5), (4, 1, 5)]),
    "beyond 32 bits": (3, [(1, 2, MOST)] * 4 + [(2, 3, MOST)] * 3),
    "a long path": (12, [(node, node + 1, 20 - node) for node in range(1, 12)]),
    **{f"loops and parallel arcs {seed}": tangle(seed) for seed in range(3)},
}


@pytest.mark.parametrize(("network", "variant"), in_turn(NETWORKS))
def test_the_flow_is_that_of_the_least_cut(run, network, variant):
    result = run("max_flow", variant, "n.max", *SMALL, files={"n.max": dimacs(*NETWORKS[network])})
    checksum(result)
    assert f"maximum flow {least_cut(*NETWORKS[network])};" in result.stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p max", "p sp", "2: expected 'p max NODES ARCS'"),
        ("n 3 t", "n 1 t", "4: the source and the sink must differ"),
        ("n 3 t", "n 2 s", "4: this is a second source"),
        ("n 3 t", "c", "6: there is no sink"),
        ("2 3 4", "2 4 4", "6: the node is '4'"),
        ("2 3 4", "2 3 -4", "6: the capacity is '-4'"),
        ("a 2 3 4", "c", "6: the file ends after 1 of the 2 arcs"),
    ],
    ids=range(7),
)
def test_a_bad_network_is_refused_with_its_line(run, old, new, message):
    text = dimacs(3, [(1, 2, 5), (2, 3, 4)]).replace(old, new)
    result = run("max_flow", "locks", "n.max", files={"n.max": text})
    assert (result.status, result.stdout) == (2, "")
    assert f"error: n.max:{message}" in result.stderr


def test_posted_pushes_end_before_the_next_sweep(warpwise, compile_cuda):
    words = ("delegated", "image", "nodes=64", "sweeps=4", *SMALL)
    result = warpwise.run("--mode", "functional", compile_cuda(FOLDER / "max_flow.cu"), *words)
    assert len(result.report["kernels"]) == 4 * int(result.stdout.split()[0]) > 0


CONTENDED = [
    "refine tracks points=200",
    "refine random points=100 grain=4 hold=1 backoff=512 phases=2",
    "max_flow image nodes=256",
    "max_flow supply nodes=200 customers=16 sweeps=4 hold=1",
]


@pytest.mark.parametrize("command", CONTENDED)
def test_the_variants_agree_under_the_clock(run, command):
    name, *words = command.split()
    sums = {checksum(run(name, each, *words, *SMALL, options=())) for each in VARIANTS}
    assert len(sums) == 1


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("command", CONTENDED)
def test_each_variant_holds_under_stress(run, command, variant):
    name, *words = command.split()
    for seed in (1, 2, 3):
        checksum(run(name, variant, *words, "threads=256", "clients=2", options=("--stress", seed)))
