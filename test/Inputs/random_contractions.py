"""Prints a program of random contractions: `random_contractions.py SEED COUNT [dense]`.

Each has one sparse tensor, perhaps behind producers, and some dense factors.
Values are small integers, and a FileCheck line has the result. With `dense` no tensor
is sparse.
"""

import itertools
import math
import random
import sys

LEVELS = {
    2: [
        "(a, b) -> (a : dense, b : compressed)",
        "(a, b) -> (b : dense, a : compressed)",
        "(a, b) -> (a : compressed, b : compressed)",
        "(a, b) -> (a : compressed(nonunique), b : singleton(soa))",
        "(a, b) -> (a : dense, b : compressed(nonunique, nonordered))",
    ],
    3: [
        "(a, b, c) -> (a : dense, b : dense, c : compressed)",
        "(a, b, c) -> (a : compressed, b : compressed, c : compressed)",
        "(a, b, c) -> (a : compressed(nonunique), b : singleton(nonunique), "
        "c : singleton)",
        "(a, b, c) -> (c : dense, a : compressed, b : compressed)",
    ],
}
# The loops of the sparse tensor, those that it sums over, and a batch's.
FORMS = [("ik", "k", ""), ("ki", "k", "")] * 3 + [
    ("bik", "k", "b"),
    ("bki", "k", "b"),
    ("hik", "k", ""),
    ("ikl", "kl", ""),
    ("khi", "k", ""),
]


class Case:
    def __init__(self, rng, is_sparse):
        self.rng, self.is_sparse, self.lines = rng, is_sparse, []
        self.sizes = {loop: rng.randint(2, 4) for loop in "bhijklm"} | {"0": 1}
        self.is_dynamic, self.element = rng.random() < 0.3, rng.choice(["f32", "f64"])

    def type(self, loops, element=None, encoding="", is_static=False):
        is_open = self.is_dynamic and not is_static
        shape = ["?" if is_open and i != "0" else self.sizes[i] for i in loops]
        parts = [*map(str, shape), element or self.element]
        return f"tensor<{'x'.join(parts)}{encoding}>"

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def points(self, loops):
        ranges = (range(self.sizes[loop]) for loop in loops)
        return [dict(zip(loops, p, strict=True)) for p in itertools.product(*ranges)]

    def constant(self, loops, density=1, element=None, encoding=""):
        """Its name, its type, its loops, and a function that gives its elements."""
        values = {
            tuple(point[i] for i in loops): self.rng.choice([-2, -1, 1, 2, 3])
            * (self.rng.random() < density)
            for point in self.points(loops)
        }

        def nest(index):
            if len(index) == len(loops):
                return float(values[index])
            return [nest((*index, i)) for i in range(self.sizes[loops[len(index)]])]

        static, own = self.type(loops, element, "", True), self.type(loops, element)
        name = self.emit(f"arith.constant dense<{nest(())}> : {static}")
        if encoding:
            own = self.type(loops, element, encoding)
        cast = "sparse_tensor.convert" if encoding else "tensor.cast"
        name = self.emit(f"{cast} {name} : {static} to {own}")
        return name, own, loops, lambda p: values[tuple(p.get(i, 0) for i in loops)]

    def generic(self, inputs, init, body, summed=""):
        operands = [*inputs, init]
        loops = sorted({loop for own in operands for loop in own[2]} - {"0"})
        self.rng.shuffle(loops)
        maps = [
            f"affine_map<({', '.join(loops)}) -> ({', '.join(own[2])})>"
            for own in operands
        ]
        kinds = ['"reduction"' if loop in summed else '"parallel"' for loop in loops]
        elements = [own[1].split(",")[0].rstrip(">")[-3:] for own in operands]
        arguments = ", ".join(f"%p{i}: {own}" for i, own in enumerate(elements))
        names, types = ([own[field] for own in inputs] for field in (0, 1))
        return self.emit(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} "
            f"ins({', '.join(names)} : {', '.join(types)}) "
            f"outs({init[0]} : {init[1]}) {{ ^bb0({arguments}): {body} }} -> {init[1]}"
        )

    def produce(self, inputs, loops, body, at):
        init = self.constant(loops)
        body = f"{body} linalg.yield %r : {self.element}"
        return self.generic(inputs, init, body), init[1], loops, at

    def matrix(self, loops, columns):
        rng, element, is_plain = self.rng, self.element, len(loops) == 2
        levels = rng.choice(LEVELS[len(loops)])
        encoding = f", #sparse_tensor.encoding<{{map = {levels}}}>" * self.is_sparse
        steps = rng.sample(["turn", "widen", "scale", "spread"], rng.randint(0, 3))
        if is_plain and "widen" in steps and element == "f64":
            a = self.constant(loops, 0.5, "f32", encoding)
            a = self.produce([a], loops, "%r = arith.extf %p0 : f32 to f64", a[3])
        else:
            a = self.constant(loops, 0.5, None, encoding)
        if is_plain and "scale" in steps:
            d, old = self.constant(rng.choice([*loops, loops, f"{loops[0]}0"])), a[3]
            body = f"%r = arith.mulf %p0, %p1 : {element}"
            a = self.produce([d, a], loops, body, lambda p: d[3](p) * old(p))
        for step, more in ("turn", ""), ("spread", columns[:1]):
            if step in steps:
                turned = "".join(rng.sample(a[2] + more, len(a[2] + more)))
                body = f"%n = arith.negf %p0 : {element} %r = arith.negf %n : {element}"
                a = self.produce([a], turned, body, a[3])
        return a

    def write(self, number):
        rng, element = self.rng, self.element
        loops, summed, batch = rng.choice(FORMS)
        columns = rng.choice(["", "j", "j", "jm"])
        a, kept = self.matrix(loops, columns), set(loops) - set(summed)

        def shuffled(some):
            return "".join(rng.sample(sorted(some), len(some)))

        choices = [shuffled(batch + summed + columns)] * 3 + ["", summed, columns]
        choices += ["i", shuffled(loops)] * (len(loops) == 2)
        factors = [self.constant(own) for own in rng.sample(choices, rng.randint(0, 3))]
        if self.is_dynamic:
            # Without a factor of its size, the operand could be any larger.
            factors.append(self.constant(choices[0]))
        inputs = rng.sample([a, *factors], len(factors) + 1)
        y = self.constant(
            shuffled(kept | set(columns) | set(rng.choice(["", "", "0"])))
        )

        *terms, old = (f"%p{i}" for i in range(len(inputs) + 1))
        way = rng.choice(["addf", "subf"] + ["fma"] * (len(terms) > 1))
        body = ""
        while len(terms) > 1 + (way == "fma"):
            name = f"%m{len(terms)}"
            body += f"{name} = arith.mulf {terms.pop()}, {terms.pop()} : {element} "
            terms.append(name)
        if way == "fma":
            body += f"%r = math.fma {terms[0]}, {terms[1]}, {old} : {element}"
        else:
            body += f"%r = arith.{way} {old}, {terms[0]} : {element}"
        result = self.generic(inputs, y, f"{body} linalg.yield %r : {element}", summed)

        expected = []
        for point in self.points(y[2]):
            terms = (
                math.prod(own[3](point | inner) for own in inputs)
                for inner in self.points(summed)
            )
            expected.append(y[3](point) + (-1 if way == "subf" else 1) * sum(terms))
        static = self.type(y[2], is_static=True)
        flat = f"{len(expected)}x{element}"
        result = self.emit(f"tensor.cast {result} : {y[1]} to {static}")
        if len(y[2]) > 1:
            result = self.emit(
                f"tensor.collapse_shape {result} [{list(range(len(y[2])))}] "
                f": {static} into tensor<{flat}>"
            )
        zero = self.emit("arith.constant 0 : index")
        padding = self.emit(f"arith.constant 0.0 : {element}")
        read = f"{result}[{zero}], {padding} : tensor<{flat}>, vector<{flat}>"
        result = self.emit(f"vector.transfer_read {read}")
        self.lines += [
            f"vector.print {result} : vector<{flat}>",
            f"// CHECK: ( {', '.join(map(str, expected))} )",
        ]
        return "\n  ".join([f"func.func @case{number}() {{", *self.lines, "return\n}"])


def main():
    rng, count = random.Random(int(sys.argv[1])), int(sys.argv[2])
    for number in range(count):
        print(Case(rng, len(sys.argv) < 4).write(number))
    calls = "".join(f"  call @case{n}() : () -> ()\n" for n in range(count))
    print(f"func.func @main() {{\n{calls}  return\n}}")


main()
