//===- Types.td - The packed matrix ------------------------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_TYPES_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "sparseditto/Dialect/SparseDitto/Dialect.td"

def PackedType : TypeDef<SparseDitto_Dialect, "Packed"> {
  let mnemonic = "packed";
  let summary = "packed matrix";
  let description = [{
    A handle to a matrix that lies on the device in the layout of one config.
    `!sparseditto.packed<8x?xf32>` serves `spmv`, and
    `!sparseditto.packed<8x?xf32, width = 32>` serves `spmm`. With `width = ?` it
    serves any width. Its products must not run concurrently.

    Its kernels are built for one form of product. x and y are f32, or f64 if the
    matrix is, unless the type says `x = f16` or `x = bf16`, and then perhaps the
    same of `y`. With `epilogue` it serves `fused` too:
    `!sparseditto.packed<?x?xf16, width = 32, x = f16, epilogue>`.

    For a `contract` in another algebra it names that, and holds elements of the
    type of x and y: `!sparseditto.packed<?x?xi32, semiring = "min-plus">`.
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$cols,
                        "::mlir::Type":$elementType, "int64_t":$width,
                        "::sparseditto::DenseForm":$form);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The width of a matrix that multiplies vectors.
    static constexpr int64_t kVector = -1;
  }];
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_TYPES_TD
