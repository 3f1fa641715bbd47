"""Writes and prints small sparse matrices without SciPy.

matrix.py FILE.mtx 2 3 '(0, 2, 5), (1, 0, 7)'   writes these rows, columns and values
matrix.py FILE.mtx 2 3 ones                     writes a matrix that is full of ones
matrix.py FILE.npz                              prints its arrays
"""

import array
import ast
import pathlib
import sys
import zipfile

path = pathlib.Path(sys.argv[1])
if len(sys.argv) > 2:
    rows, cols = int(sys.argv[2]), int(sys.argv[3])
    if sys.argv[4] == "ones":
        entries = [(i, j, 1) for i in range(rows) for j in range(cols)]
    else:
        entries = ast.literal_eval(f"[{sys.argv[4]}]")
    path.write_text(
        f"%%MatrixMarket matrix coordinate real general\n{rows} {cols} {len(entries)}\n"
        + "".join(f"{i + 1} {j + 1} {value}\n" for i, j, value in entries)
    )
else:
    codes = {"<i4": "i", "<i8": "q", "<f4": "f", "<f8": "d"}
    with zipfile.ZipFile(path) as archive:
        for name in ["format", "shape", "indptr", "indices", "data"]:
            data = archive.read(f"{name}.npy")
            end = 10 + int.from_bytes(data[8:10], "little")
            kind = ast.literal_eval(data[10:end].decode())["descr"]
            if name == "format":
                print(data[end:].decode(), end="")
            else:
                print("", name, array.array(codes[kind], data[end:]).tolist(), end="")
        print("", kind)
