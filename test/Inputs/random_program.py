"""Prints a program of random sparse products: `random_program.py SEED COUNT`.

All values are small integers, so every order of summation gives the same result.
Each result is followed by a FileCheck line with the values that it must have.
"""

import random
import sys

LEVELS = [
    "i : dense, j : compressed",
    "j : dense, i : compressed",
    "i : compressed, j : compressed",
    "j : compressed, i : compressed",
    "i : compressed, j : dense",
    "i : compressed(nonunique), j : singleton",
    "i : compressed(nonunique), j : singleton(soa)",
    "i : dense, j : compressed(nonunique, nonordered)",
    "i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense",
]


def tensor(shape, element, encoding=""):
    return f"tensor<{'x'.join(map(str, shape))}x{element}{encoding}>"


class Operand:
    """A tensor whose dimensions are the loops named by `indices`."""

    def __init__(self, name, indices, sizes, draw):
        self.name, self.indices = name, indices
        self.shape = [sizes[index] for index in indices]
        rows = self.shape[0] if len(indices) == 2 else 1
        self.rows = [[draw() for _ in range(self.shape[-1])] for _ in range(rows)]

    def place(self, point):
        row = point[self.indices[0]] if len(self.indices) == 2 else 0
        return self.rows[row], point[self.indices[-1]]

    def at(self, point):
        row, column = self.place(point)
        return row[column]

    def literal(self, element):
        number = float if element[0] == "f" else int
        rows = [[number(value) for value in row] for row in self.rows]
        return f"dense<{rows if len(self.indices) == 2 else rows[0]}>"

    def printed(self):
        rows = [f"( {', '.join(map(str, row))} )" for row in self.rows]
        return f"( {', '.join(rows)} )" if len(self.indices) == 2 else rows[0]


def product(rng, a, x, y, types, element):
    """The op that adds the product of `a` and `x` to %y, as %r."""
    inputs = rng.sample([a, x], 2)
    operands = (
        f"ins(%{inputs[0].name}, %{inputs[1].name} : "
        f"{types[inputs[0]]}, {types[inputs[1]]}) outs(%y : {types[y]})"
    )
    form = [operand.indices for operand in [*inputs, y]]
    named = {
        ("ik", "k", "i"): "matvec",
        ("k", "ki", "i"): "vecmat",
        ("ik", "kj", "ij"): "matmul",
        ("jk", "ki", "ji"): "matmul",
    }.get(tuple(form))
    if named and rng.random() < 0.8:
        return f"%r = linalg.{named} {operands} -> {types[y]}"
    loops = rng.sample(y.indices + "k", len(y.indices) + 1)
    maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(f)})>" for f in form]
    kinds = ['"reduction"' if loop == "k" else '"parallel"' for loop in loops]
    kind = element[0]
    return f"""%r = linalg.generic {{indexing_maps = [{", ".join(maps)}],
      iterator_types = [{", ".join(kinds)}]}} {operands} {{
    ^bb0(%p: {element}, %q: {element}, %s: {element}):
      %m = arith.mul{kind} {", ".join(rng.sample(["%p", "%q"], 2))} : {element}
      %t = arith.add{kind} {", ".join(rng.sample(["%m", "%s"], 2))} : {element}
      linalg.yield %t : {element}
    }} -> {types[y]}"""


def case(rng, number):
    levels = LEVELS[number % len(LEVELS)]
    element = "i32" if number % 10 == 4 else rng.choice(["f32", "f64"])
    widths = [rng.choice([0, 8, 16, 32, 64]) for _ in range(2)]
    encoding = (
        f", #sparse_tensor.encoding<{{ map = (i, j) -> ({levels}), "
        f"posWidth = {widths[0]}, crdWidth = {widths[1]} }}>"
    )
    # The sparsifier fails on a blocked matrix that is one block wide.
    sizes = {"i": 2 * rng.randint(2, 5), "k": 2 * rng.randint(2, 5), "j": 1}
    columns = rng.choice(["", "j"])
    if columns:
        sizes["j"] = rng.choice([1, 3, 4, 7])

    def operand(name, indices, draw):
        return Operand(name, "".join(rng.sample(indices, len(indices))), sizes, draw)

    def small():
        return rng.choice([-3, -2, -1, 1, 2, 3])

    zero_init = rng.random() < 0.4
    a = operand("a", "ik", lambda: small() if rng.random() < 0.4 else 0)
    x = operand("x", "k" + columns, small)
    y = operand("y", "i" + columns, lambda: 0 if zero_init else small())
    dynamic = rng.random() < 0.4 and "mod" not in levels
    rounds = 1 if zero_init else rng.choice([1, 3])

    lines = [f"func.func @case{number}() {{"]
    types = {}
    for each in (a, x, y):
        static = tensor(each.shape, element)
        shape = ["?"] * len(each.shape) if dynamic else each.shape
        types[each] = tensor(shape, element, encoding if each is a else "")
        cast = "sparse_tensor.convert" if each is a else "tensor.cast"
        name = "init" if each is y and rounds > 1 else each.name
        lines += [
            f"%{name}0 = arith.constant {each.literal(element)} : {static}",
            f"%{name} = {cast} %{name}0 : {static} to {types[each]}",
        ]
    lines += [f"%c{n} = arith.constant {n} : index" for n in (0, 1, 3)]
    op = product(rng, a, x, y, types, element)
    if rounds > 1:
        op = f"""%r = scf.for %n = %c0 to %c3 step %c1
      iter_args(%y = %init) -> {types[y]} {{
    {op}
    scf.yield %r : {types[y]}
  }}"""
    vector = tensor(y.shape, element).replace("tensor", "vector")
    origin = ", ".join(["%c0"] * len(y.shape))
    lines += [
        op,
        f"%padding = arith.constant {'0.0' if element[0] == 'f' else 0} : {element}",
        f"%all = vector.transfer_read %r[{origin}], %padding : {types[y]}, {vector}",
        f"vector.print %all : {vector}",
    ]

    for i in range(sizes["i"]):
        for j in range(sizes["j"]):
            for k in range(sizes["k"]):
                point = {"i": i, "j": j, "k": k}
                row, column = y.place(point)
                row[column] += rounds * a.at(point) * x.at(point)
    lines += [f"// CHECK: {y.printed()}", "return"]
    return "\n  ".join(lines) + "\n}"


def main():
    rng, count = random.Random(int(sys.argv[1])), int(sys.argv[2])
    for number in range(count):
        print(case(rng, number))
    calls = "".join(f"  call @case{n}() : () -> ()\n" for n in range(count))
    print(f"func.func @main() {{\n{calls}  return\n}}")


main()
