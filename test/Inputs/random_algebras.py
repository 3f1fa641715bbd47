"""Prints a program of products in random algebras.

`random_algebras.py SEED COUNT [stored | dense]`

Each has random maps, levels and types, and a FileCheck line has its result. Some see
only stored entries, and the others count the implicit zeros. Upstream can sparsify the
first kind, which `stored` keeps, and run the second without encodings, as `dense` does.
"""

import itertools
import math
import operator
import random
import sys

LEVELS = [
    "(a, b) -> (a : dense, b : compressed)",
    "(a, b) -> (b : dense, a : compressed)",
    "(a, b) -> (a : compressed, b : compressed)",
    "(a, b) -> (a : compressed(nonunique), b : singleton(soa))",
]
LEAST, MOST = -(2**31), 2**31 - 1


def unsigned(choose):
    return lambda p, q: choose(p, q, key=lambda number: number % 2**32)


def single(name):
    return f"$r = arith.{name} $p, $q : $T"


def choice(test):
    return f"$c = arith.{test}, $p, $q : $T $r = arith.select $c, $p, $q : $T"


# The IR, the function and the identity. Those that come first are idempotent or count
# a zero as nothing, and so also serve without sparse_tensor.reduce.
REDUCTIONS = {
    "f": [
        (single("minimumf"), min, math.inf),
        (single("maximumf"), max, -math.inf),
        (single("maxnumf"), max, -math.inf),
        (choice("cmpf olt"), min, math.inf),
        (single("mulf"), operator.mul, 1),
        (single("addf"), operator.add, 0),
    ],
    "i32": [
        (single("minsi"), min, MOST),
        (single("maxui"), unsigned(max), 0),
        (single("addi"), operator.add, 0),
        (choice("cmpi sgt"), max, LEAST),
        (single("xori"), operator.xor, 0),
        (single("andi"), operator.and_, -1),
        (single("muli"), operator.mul, 1),
        # 1 - (1 - p)(1 - q), which no single op is.
        (
            "$s = arith.addi $p, $q : $T $m = arith.muli $p, $q : $T "
            "$r = arith.subi $s, $m : $T",
            lambda p, q: p + q - p * q,
            0,
        ),
    ],
    "i1": [
        (single("ori"), operator.or_, 0),
        (single("andi"), operator.and_, 1),
        (single("xori"), operator.xor, 0),
    ],
}
PLAIN_REDUCTIONS = {"f": 5, "i32": 7, "i1": 3}
# A zero entry makes the first of each zero.
PRODUCTS = {
    "f": [
        (single("mulf"), operator.mul),
        (single("addf"), operator.add),
        (single("subf"), operator.sub),
        (choice("cmpf uge"), max),
    ],
    "i32": [
        (single("muli"), operator.mul),
        (single("addi"), operator.add),
        (single("minui"), unsigned(min)),
        (choice("cmpi sle"), min),
    ],
    "i1": [(single("andi"), operator.and_), (single("xori"), operator.xor)],
}


class Case:
    def __init__(self, rng):
        self.rng, self.lines = rng, []
        self.element = rng.choice(["f32", "f64", "i32", "i32", "i1"])
        self.family = "f" if self.element[0] == "f" else self.element
        self.sizes = {"i": rng.randint(2, 6), "k": rng.randint(1, 5), "j": 3}
        self.is_stored, self.is_dynamic = rng.random() < 0.6, rng.random() < 0.3

    def type(self, loops, encoding="", is_static=False):
        is_open = self.is_dynamic and not is_static
        shape = "".join(f"{'?' if is_open else self.sizes[i]}x" for i in loops)
        return f"tensor<{shape}{self.element}{encoding}>"

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def literal(self, number):
        if math.isinf(number):
            bits = "7F800000" if self.element == "f32" else "7FF0000000000000"
            return f"0x{'F' if number < 0 else '7'}{bits[1:]}"
        return str(float(number) if self.family == "f" else number)

    def wrap(self, number):
        return (number - LEAST) % 2**32 + LEAST if self.family == "i32" else number

    def draw(self, density):
        numbers = {"f": [-2, -1, 1, 2, 3], "i32": [-2, 1, 3, LEAST, MOST], "i1": [1]}
        return self.rng.choice(numbers[self.family]) * (self.rng.random() < density)

    def constant(self, loops, draw, encoding=""):
        """Its name, its type, its loops and its elements, by sorted loops."""
        places = itertools.product(*(range(self.sizes[i]) for i in sorted(loops)))
        values = {place: draw() for place in places}

        def nest(point):
            if len(point) == len(loops):
                return self.literal(values[tuple(point[i] for i in sorted(loops))])
            loop = loops[len(point)]
            inner = (nest(point | {loop: i}) for i in range(self.sizes[loop]))
            return f"[{', '.join(inner)}]"

        static, own = self.type(loops, is_static=True), self.type(loops, encoding)
        name = self.emit(f"arith.constant dense<{nest({})}> : {static}")
        cast = "sparse_tensor.convert" if encoding else "tensor.cast"
        return self.emit(f"{cast} {name} : {static} to {own}"), own, loops, values

    def body(self, product, reduction, identity):
        def write(text, p, q, suffix):
            for name in "rcsm":
                text = text.replace(f"${name}", f"%{name}{suffix}")
            return text.replace("$p", p).replace("$q", q)

        if not self.is_stored:
            steps = write(product, "%a", "%x", 1), write(reduction, "%y", "%r1", "")
            return " ".join(steps)
        term = (
            "%t = sparse_tensor.binary %a, %x : $T, $T to $T overlap={ "
            f"^bb0(%p: $T, %q: $T): {write(product, '%p', '%q', 1)} "
            "sparse_tensor.yield %r1 : $T } left={} right={}"
        )
        if self.rng.random() < 0.5:
            term = (
                "%t = sparse_tensor.unary %a : $T to $T present={ ^bb0(%p: $T): "
                f"{write(product, '%p', '%x', 1)} sparse_tensor.yield %r1 : $T "
                "} absent={}"
            )
        return (
            f"{term} %r = sparse_tensor.reduce %y, %t, {identity} : $T {{ "
            f"^bb0(%p: $T, %q: $T): {write(reduction, '%p', '%q', 2)} "
            "sparse_tensor.yield %r2 : $T }"
        )

    def write(self, number, is_sparse):
        rng, family, element = self.rng, self.family, self.element
        products, reductions = PRODUCTS[family], REDUCTIONS[family]
        if not self.is_stored:
            products, reductions = products[:1], reductions[: PLAIN_REDUCTIONS[family]]
        product, multiply = rng.choice(products)
        reduction, reduce, identity = rng.choice(reductions)
        columns, density = rng.choice(["", "j"]), rng.choice([0.3, 0.8])

        def shuffled(loops):
            return "".join(rng.sample(loops, len(loops)))

        encoding = f", #sparse_tensor.encoding<{{map = {rng.choice(LEVELS)}}}>"
        a = self.constant(
            shuffled("ik"), lambda: self.draw(density), encoding * is_sparse
        )
        x = self.constant(shuffled("k" + columns), lambda: self.draw(0.7))
        # With sparse_tensor.reduce, upstream may start from the identity.
        y = self.constant(
            shuffled("i" + columns),
            lambda: identity if self.is_stored else self.draw(0.7),
        )
        start = self.emit(f"arith.constant {self.literal(identity)} : {element}")
        loops = shuffled("ik" + columns)
        inputs = rng.sample([("%a", a), ("%x", x)], 2)
        maps = [
            f"affine_map<({', '.join(loops)}) -> ({', '.join(own[2])})>"
            for own in (inputs[0][1], inputs[1][1], y)
        ]
        kinds = ['"reduction"' if loop == "k" else '"parallel"' for loop in loops]
        names, types = (", ".join(own[i] for _, own in inputs) for i in (0, 1))
        body = (
            f"^bb0({inputs[0][0]}: $T, {inputs[1][0]}: $T, %y: $T): "
            f"{self.body(product, reduction, start)} linalg.yield %r : $T"
        )
        result = self.emit(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} ins({names} : {types}) "
            f"outs({y[0]} : {y[1]}) {{ {body.replace('$T', element)} }} -> {y[1]}"
        )

        for (i, *j), value in y[3].items():
            for k in range(self.sizes["k"]):
                if a[3][i, k] or not self.is_stored:
                    term = self.wrap(multiply(a[3][i, k], x[3][(*j, k)]))
                    value = self.wrap(reduce(value, term))
            point = {"i": i} | dict(zip("j", j, strict=False))
            place = [self.emit(f"arith.constant {point[i]} : index") for i in y[2]]
            own = self.emit(f"tensor.extract {result}[{', '.join(place)}] : {y[1]}")
            self.lines += [f"vector.print {own} : {element}", f"// CHECK-NEXT: {value}"]
        title = f'vector.print str "case {number}\\n"', f"// CHECK: case {number}"
        lines = [f"func.func @case{number}() {{", *title, *self.lines, "return\n}"]
        return "\n  ".join(lines)


def main():
    rng, count, kept = random.Random(int(sys.argv[1])), int(sys.argv[2]), sys.argv[3:]
    calls = ""
    for number in range(count):
        case = Case(rng)
        text = case.write(number, is_sparse=kept != ["dense"])
        if not kept or case.is_stored == (kept == ["stored"]):
            print(text)
            calls += f"  call @case{number}() : () -> ()\n"
    print(f"func.func @main() {{\n{calls}  return\n}}")


main()
