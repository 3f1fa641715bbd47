"""Random sparse patterns of many families.

Each function takes a generator and the number of entries to aim at, and draws
its other parameters itself.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

Ints = NDArray[np.int64]
Pattern = sp.csr_array


def between(rng: Generator, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def build(rows: Ints, cols: Ints, height: int, width: int) -> Pattern:
    """Leaves out what lies outside the shape."""
    inside = (rows >= 0) & (rows < height) & (cols >= 0) & (cols < width)
    where = (rows[inside].astype(np.int32), cols[inside].astype(np.int32))
    return Pattern((np.ones(len(where[0]), bool), where), shape=(height, width))


def graph(rng: Generator, tails: Ints, heads: Ints, n: int) -> Pattern:
    """Symmetric, and half the time with a full diagonal."""
    loops = np.arange(n if rng.random() < 0.5 else 0)
    return build(np.r_[tails, heads, loops], np.r_[heads, tails, loops], n, n)


def power_law(rng: Generator, n: int, count: int, exponent: float) -> Ints:
    """Numbers below n, where i is about as likely as (i + 3) ** -exponent."""
    low, high = 3 ** (1 - exponent), (n + 3) ** (1 - exponent)
    drawn = rng.uniform(low, high, count) ** (1 / (1 - exponent)) - 3
    return np.minimum(drawn.astype(np.int64), n - 1)


def row_numbers(rng: Generator, n: int, mean: float, sigma: float) -> Ints:
    """Each row's number once for each of its log-normally many entries."""
    lengths = rng.lognormal(math.log(mean) - sigma**2 / 2, sigma, n)
    return np.repeat(np.arange(n), (lengths + rng.random(n)).astype(np.int64))


def jitter(rng: Generator, count: int, reach: float) -> Ints:
    return np.rint(rng.normal(0, reach, count)).astype(np.int64)


def numbering(rng: Generator, n: int) -> Ints:
    """The natural order, a random one, or one that is shuffled nearby."""
    reach = rng.choice([0, between(rng, 10, 3000), 10 * n])
    return np.argsort(np.arange(n) + reach * rng.random(n))


def with_unknowns(rng: Generator, nodes: Pattern, each: int) -> Pattern:
    """Several unknowns a node, of which boundary conditions may fix some."""
    if each == 1:
        return nodes
    whole = Pattern(sp.kron(nodes, np.ones((each, each), bool), "bsr"))
    free = rng.random(whole.shape[0]) >= rng.choice([0, 0, 0.01, 0.1])
    return whole if free.all() else whole[free][:, free]


def lattice(rng: Generator, points: float, dims: int, steps: Ints) -> Pattern:
    """A box of about so many points, each joined to those `steps` away."""
    stretch = np.exp(rng.normal(0, 0.4, dims))
    sides = np.maximum(3, stretch * (points / stretch.prod()) ** (1 / dims))
    ids = np.arange(math.prod(sides.astype(int))).reshape(sides.astype(int))
    tails, heads = [], []
    for step in steps:
        tails.append(ids[tuple(slice(max(-s, 0), -s if s > 0 else None) for s in step)])
        heads.append(ids[tuple(slice(max(s, 0), s if s < 0 else None) for s in step)])
    rows = np.concatenate(tails, axis=None)
    return build(rows, np.concatenate(heads, axis=None), ids.size, ids.size)


def stencil(rng: Generator, entries: int) -> Pattern:
    dims, reach = int(rng.integers(2, 4)), int(rng.choice([1, 1, 2]))
    steps = np.array(list(itertools.product(range(-reach, reach + 1), repeat=dims)))
    steps = steps[np.abs(steps).sum(1) <= rng.integers(reach, 4)]
    return lattice(rng, entries / len(steps), dims, steps)


def elements(rng: Generator, entries: int) -> Pattern:
    """Shells and solids, with several unknowns a node and some nodes missing."""
    dims = int(rng.integers(2, 4))
    each = int(rng.choice([2, 3, 3, 4, 5, 6] if dims == 2 else [1, 2, 3, 3, 4]))
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=dims)))
    if rng.random() < 0.4:
        steps = steps[steps.min(1) * steps.max(1) >= 0]
    nodes = lattice(rng, entries / len(steps) / each**2, dims, steps)
    order = numbering(rng, nodes.shape[0])
    order = order[rng.random(len(order)) >= rng.choice([0, 0.05, 0.2])]
    return with_unknowns(rng, nodes[order][:, order], each)


def nearest(rng: Generator, entries: int, dims: int, degree: float) -> Pattern:
    """Points joined to their nearest, numbered along a Z curve or in a sweep."""
    n = max(32, int(entries / degree / 1.25))
    points = rng.random((n, dims)) ** between(rng, 1, 2)
    cells = (points * 1024).astype(np.int64)
    curve = np.zeros(n, np.int64)
    for bit, axis in itertools.product(range(10), range(dims)):
        curve |= (cells[:, axis] >> bit & 1) << (bit * dims + axis)
    points = points[np.argsort(curve)]
    _, found = KDTree(points, balanced_tree=False).query(points, int(degree) + 1)
    heads = np.asarray(found)[:, 1:]
    sweep = np.argsort(np.argsort(points[:, 0]))
    ids = (np.arange(n), numbering(rng, n), sweep)[rng.integers(3)]
    return graph(rng, np.repeat(ids, heads.shape[1]), ids[heads.ravel()], n)


def surface(rng: Generator, entries: int) -> Pattern:
    return nearest(rng, entries, 2, between(rng, 3, 16))


def volume(rng: Generator, entries: int) -> Pattern:
    each = int(rng.choice([1, 1, 1, 2, 3]))
    nodes = nearest(rng, entries // each**2, 3, between(rng, 8, 48 / each))
    return with_unknowns(rng, nodes, each)


def band(rng: Generator, entries: int) -> Pattern:
    mean = between(rng, 3, min(150, entries**0.4))
    n = int(entries / mean)
    rows = row_numbers(rng, n, mean, rng.uniform(0, 0.7))
    return build(
        rows, rows + jitter(rng, len(rows), mean * between(rng, 0.5, 30)), n, n
    )


def diagonals(rng: Generator, entries: int) -> Pattern:
    count, fill = int(between(rng, 3, 40)), rng.choice([1, 1, rng.uniform(0.4, 1)])
    n = int(entries / count / fill)
    offsets = np.array([int(between(rng, 1, n / 4)) for _ in range(count)])
    rows = np.repeat(np.arange(n), count)
    cols = rows + np.tile(offsets * rng.choice([-1, 1], count), n)
    return build(rows, np.where(rng.random(len(rows)) < fill, cols, -1), n, n)


def uniform(rng: Generator, entries: int) -> Pattern:
    mean = between(rng, 1.2, min(100, entries**0.4))
    height = int(entries / mean)
    width = int(height * rng.choice([1, between(rng, 0.1, 4)]))
    rows = row_numbers(rng, height, mean, rng.uniform(0, 1.3))
    return build(rows, rng.integers(0, width, len(rows)), height, width)


def incidence(rng: Generator, entries: int) -> Pattern:
    """Faces against their sides: equal rows, each column in a range of its own."""
    count = int(rng.integers(2, 9))
    height = entries // count
    width = max(16, int(height / between(rng, 1.5, 30)))
    rows = np.arange(height)
    sides = [
        (rows // max(1, height // width >> side) * (side + 1) + rng.integers(width))
        % width
        for side in range(count)
    ]
    faces = build(np.tile(rows, count), np.concatenate(sides), height, width)
    return faces if rng.random() < 0.6 else Pattern(faces.T)


def scale_free(rng: Generator, entries: int) -> Pattern:
    n = int(entries / between(rng, 3, min(120, entries**0.35)))
    ids, exponent = numbering(rng, n), rng.uniform(0.3, 0.95)
    tails, heads = ids[power_law(rng, n, entries // 2 * 2, exponent)].reshape(2, -1)
    return graph(rng, tails, heads, n)


def coauthors(rng: Generator, entries: int) -> Pattern:
    """A clique for each paper, mostly of people who joined at about that time."""
    size = between(rng, 2, 7)
    papers = int(entries / size**2 / 1.5)
    n = max(32, int(papers * rng.uniform(0.4, 1.5)))
    rows = row_numbers(rng, papers, size, 0.65)
    near = rows * n // papers + jitter(rng, len(rows), between(rng, 2, 30))
    far = rng.permutation(n)[power_law(rng, n, len(rows), 0.6)]
    wrote = build(rows, np.where(rng.random(len(rows)) < 0.75, near, far), papers, n)
    wrote = wrote[:, numbering(rng, n)]
    return Pattern(wrote.T @ wrote)


def groups(rng: Generator, entries: int) -> Pattern:
    """Friends, who are mostly in one of several groups of unequal size."""
    n = int(entries / between(rng, 8, min(300, entries**0.4)))
    starts = np.unique(np.r_[0, rng.integers(0, n, int(between(rng, 4, n / 20))), n])
    tails = rng.permutation(n)[power_law(rng, n, entries // 2, rng.uniform(0.1, 0.7))]
    own = np.searchsorted(starts, tails, "right")
    heads = np.where(
        rng.random(len(tails)) < rng.uniform(0.5, 0.95),
        rng.integers(starts[own - 1], starts[own]),
        rng.permutation(tails),
    )
    ids = numbering(rng, n)
    return graph(rng, ids[tails], ids[heads], n)


def citations(rng: Generator, entries: int) -> Pattern:
    """Each paper cites earlier ones, and copies others' citations."""
    mean = between(rng, 1.5, 14)
    n = int(entries / mean / 1.5)
    rows = row_numbers(rng, n, mean, rng.uniform(0.4, 1.2))
    cols = (rows * rng.random(len(rows)) ** 0.5).astype(np.int64)
    for _ in range(3):
        earlier = (np.arange(len(rows)) * rng.random(len(rows))).astype(np.int64)
        cols = np.where(rng.random(len(rows)) < 0.35, cols[earlier], cols)
    ids = numbering(rng, n)
    if rng.random() < 0.5:
        return graph(rng, ids[rows], ids[cols], n)
    return build(ids[rows], ids[cols], n, n)


def crawl(rng: Generator, entries: int) -> Pattern:
    """The pages of a site share the links of its menu; some are never visited."""
    mean, site = between(rng, 3, 30), int(between(rng, 20, 500))
    n = int(entries / mean)
    rows = row_numbers(rng, n, 1.4 * mean, rng.uniform(0.8, 1.5))
    rows = rows[(rng.random(n) > rng.uniform(0, 0.4))[rows]]
    place = np.arange(len(rows)) - np.searchsorted(rows, rows)
    menu = rows // site * site + place * rng.integers(1, 4)
    far = rng.permutation(n)[power_law(rng, n, len(rows), 0.9)]
    return build(
        rows, np.where(rng.random(len(rows)) < rng.uniform(0.6, 0.97), menu, far), n, n
    )


def lines(rng: Generator, entries: int) -> Pattern:
    """Long chains with few junctions, as in streets and power grids."""
    n = int(entries / 3)
    chain = np.flatnonzero(rng.random(n) < rng.uniform(0.7, 0.98))
    junctions = rng.integers(0, n, int(n * between(rng, 0.1, 0.8)))
    others = junctions + jitter(rng, len(junctions), n ** rng.uniform(0.3, 0.8))
    ids = numbering(rng, n)
    return graph(
        rng, ids[np.r_[chain, junctions]], ids[np.r_[chain + 1, others] % n], n
    )


def netlist(rng: Generator, entries: int) -> Pattern:
    """Nets of a few pins at distances of every scale, and some clocks."""
    n = int(entries / 4)
    rows = np.r_[np.arange(n), row_numbers(rng, n, 2.5, rng.uniform(0.5, 1.2))]
    cols = rows + (
        rng.normal(0, 3, len(rows)) * n ** rng.random(len(rows)) ** 3
    ).astype(np.int64)
    clocks = rng.integers(0, n, int(between(rng, 1, 60)))
    taps = rng.integers(0, n, min(n, len(clocks) * int(n ** rng.uniform(0.3, 0.8))))
    rows, cols = np.r_[rows, rng.choice(clocks, len(taps))], np.r_[cols % n, taps]
    return graph(rng, rows, cols, n) if rng.random() < 0.4 else build(rows, cols, n, n)


def bordered(rng: Generator, entries: int) -> Pattern:
    """Blocks on the diagonal, and a few long rows that tie them together."""
    mean = between(rng, 2, 25)
    n, side = int(entries / mean), int(mean * between(rng, 1, 20))
    rows = row_numbers(rng, n, mean, rng.uniform(0.1, 0.9))
    cols = rows // side * side + rng.integers(0, side, len(rows))
    ties = (
        n
        - 1
        - power_law(rng, int(between(rng, 2, 200)), int(n * between(rng, 0.05, 2)), 0.8)
    )
    tied = rng.integers(0, n, len(ties))
    if rng.random() < 0.3:
        ties, tied = np.r_[ties, tied], np.r_[tied, ties]
    return build(np.r_[rows, ties], np.r_[cols, tied], n, n)


def staircase(rng: Generator, entries: int) -> Pattern:
    """A linear program whose stages are coupled to the next."""
    each, ratio = between(rng, 2, 16), between(rng, 1.5, 12)
    width = int(entries / each)
    height = max(8, int(width / ratio))
    stage = max(4, int(height / between(rng, 2, 200)))
    cols = row_numbers(rng, width, each, rng.uniform(0, 0.8))
    first = cols * height // width // stage * stage
    rows = first + power_law(rng, 2 * stage, len(cols), rng.uniform(0, 0.7))
    return build(rows, cols, height, width)


def saddle(rng: Generator, entries: int) -> Pattern:
    """The optimality conditions of a program with constraints."""
    limits = staircase(rng, entries * 2 // 5).tocoo()
    height, width = limits.shape
    own = rng.integers(0, width, entries // 20)
    other = (own + jitter(rng, len(own), between(rng, 1, width))) % width
    return graph(
        rng, np.r_[limits.row + width, own], np.r_[limits.col, other], height + width
    )


def covering(rng: Generator, entries: int) -> Pattern:
    """Few, very long rows; a column often repeats a row of the one before."""
    height = int(between(rng, 24, max(200, entries**0.55)))
    each = int(between(rng, 3, min(32, height / 4)))
    width = entries // each
    runs = rng.random((each, width)) < between(rng, 0.05, 1)
    drawn = power_law(rng, height, runs.size, rng.uniform(0, 0.6))
    return build(
        drawn[np.cumsum(runs) - 1], np.tile(np.arange(width), each), height, width
    )


def weights(rng: Generator, entries: int) -> Pattern:
    """A pruned layer, in which some inputs and outputs matter more than others."""
    density, aspect = between(rng, 0.015, 0.4), between(rng, 0.06, 16)
    height = max(8, int(math.sqrt(entries / density * aspect)))
    width = max(8, int(entries / density / height))
    sigma = rng.choice([0, 0.2, 0.7])
    rows = row_numbers(rng, height, -width * math.log(1 - density), sigma)
    cols = rng.permutation(width)[
        power_law(rng, width, len(rows), sigma * rng.uniform(0, 0.9))
    ]
    return build(rows, cols, height, width)


def tiles(rng: Generator, entries: int) -> Pattern:
    """Dense tiles, as in masks of attention and layers pruned by blocks."""
    shape = [(4, 4), (8, 8), (16, 16), (8, 1), (4, 1), (1, 4)][rng.integers(6)]
    count = entries // math.prod(shape)
    mean = between(rng, 3, max(4, count**0.4))
    n = max(4, int(count / mean))
    rows = row_numbers(rng, n, mean, 0.3)
    cols = (rows + jitter(rng, len(rows), between(rng, mean, n + mean))) % n
    return Pattern(sp.kron(build(rows, cols, n, n), np.ones(shape, bool), "bsr"))


def ratings(rng: Generator, entries: int) -> Pattern:
    """People against things, or documents against words."""
    mean = between(rng, 4, min(150, entries**0.4))
    height = int(entries / mean)
    width = max(64, int(height * between(rng, 0.05, 2)))
    rows = row_numbers(rng, height, mean, rng.uniform(0.5, 1.4))
    cols = numbering(rng, width)[
        power_law(rng, width, len(rows), rng.uniform(0.4, 0.95))
    ]
    rated = build(rows, cols, height, width)
    return rated if rng.random() < 0.5 else Pattern(rated.T)


FAMILIES: list[Callable[[Generator, int], Pattern]] = [
    *(stencil, elements, surface, volume, band, diagonals, uniform, incidence),
    *(scale_free, coauthors, groups, citations, crawl, lines, netlist, bordered),
    *(staircase, saddle, covering, weights, tiles, ratings),
]
