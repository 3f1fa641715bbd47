//===- Ops.td - The ops of a host program ------------------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_OPS_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "sparseditto/Dialect/SparseDitto/Attributes.td"
include "sparseditto/Dialect/SparseDitto/TunableOp.td"
include "sparseditto/Dialect/SparseDitto/Types.td"

def Real : AnyTypeOf<[F32, F64]>;
def DenseOperand : AnyTypeOf<[RankedTensorOf<[F16, BF16, F32, F64]>,
                              MemRefOf<[F16, BF16, F32, F64]>]>;

def NumberOperand : AnyTypeOf<[RankedTensorOf<[F32, F64, I32, I1]>,
                               MemRefOf<[F32, F64, I32, I1]>]>;

class HostOp<string mnemonic, list<Trait> traits = []>
    : Op<SparseDitto_Dialect, mnemonic, traits>;

defvar tuningAttributes = (ins
  OptionalAttr<StrAttr>:$sample,
  UnitAttr:$deterministic,
  OptionalAttr<StrArrayAttr>:$ranking,
  OptionalAttr<TypedArrayAttrBase<ConfigAttr, "array of configs">>:$candidates,
  OptionalAttr<CoverageAttr>:$search,
  OptionalAttr<ConfigAttr>:$config,
  OptionalAttr<TuningAttr>:$tuning);

def ContractOp : HostOp<"contract", [
    SpMMLikeOp, DestinationStyleOpInterface, IsolatedFromAbove,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "A sparse matrix times a dense operand, in any algebra";
  let description = [{
    The body runs for each stored entry and each column of x, in any order. It gets
    the entry, the element of x and the element of y, and yields the new element
    of y. It must make one term of the first two, and reduce that into the third.
    `spmv`, `spmm` and `fused` are the named forms for sums of products.

    The three maps say which loops index A, x and y, so each may be transposed.
    x and y are both vectors or both matrices, of f32, f64, i32 or i1, in the same
    kinds of memory as for `spmm`; on the device they cannot be i1. The body may
    convert an entry of another type to theirs.

    | Attribute | Meaning |
    |---|---|
    | `overwrite` | y is not read, and counts as the neutral element |
    | `neutral` | That element, for a reduction that is no single op |
    | `absent` | The term of each place without an entry. Duplicates then add up; otherwise each is a term |

    ```mlir
    %r = sparseditto.contract [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>,
                               affine_map<(i, k) -> (i)>]
        %a, %x, %y : tensor<8x6xf32, #CSR>, tensor<6xf32>, tensor<8xf32> {
    ^bb0(%length: f32, %distance: f32, %best: f32):
      %path = arith.addf %length, %distance : f32
      %least = arith.minimumf %best, %path : f32
      sparseditto.yield %least : f32
    }
    ```
  }];
  let arguments = !con(
    (ins AnyTypeOf<[AnyRankedTensor, PackedType]>:$matrix, NumberOperand:$x,
         NumberOperand:$y, AffineMapArrayAttr:$indexing_maps,
         UnitAttr:$overwrite, OptionalAttr<TypedAttrInterface>:$neutral,
         OptionalAttr<TypedAttrInterface>:$absent),
    tuningAttributes);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $indexing_maps $matrix `,` $x `,` $y attr-dict `:` type($matrix) `,` type($x) `,`
    type($y) `` custom<ResultType>(ref(type($y)), type($result)) $region
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$matrix, "::mlir::Value":$x,
      "::mlir::Value":$y, "::mlir::ArrayAttr":$maps), [{
    build($_builder, $_state, y.getType(), matrix, x, y, maps, false, {}, {}, {},
          false, {}, {}, {}, {}, {});
  }]>];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// Which of the three operands are transposed.
    static Result<std::array<bool, 3>> orient(::llvm::ArrayRef<::mlir::AffineMap> maps);
    Result<Semiring> getSemiring();
    PackedType getPackedType();
    DenseForm getDenseForm();
    bool isTransposed(int operand);
    bool getTransposed() { return isTransposed(0); }
    bool getTransposedX() { return isTransposed(1); }
    bool getTransposedY() { return isTransposed(2); }
    void setTransposed(bool value);
    ::mlir::Value getAlpha() { return {}; }
    ::mlir::Value getBeta() { return {}; }
    ::mlir::Value getBias() { return {}; }
    bool readsY() { return !getOverwrite(); }
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getYMutable(); }
  }];
}

def YieldOp : HostOp<"yield", [Pure, Terminator, ParentOneOf<["ContractOp", "AttentionOp"]>]> {
  let summary = "The new element of a contraction's result, or a term of a score";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

class SpMMLike<string mnemonic, dag flags> : HostOp<mnemonic, [
    AttrSizedOperandSegments, SpMMLikeOp, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = !con(
    (ins AnyTypeOf<[AnyRankedTensor, PackedType]>:$matrix, DenseOperand:$x,
         DenseOperand:$y, Optional<Real>:$alpha, Optional<Real>:$beta,
         UnitAttr:$transposed),
    flags, tuningAttributes);
  let results = (outs Optional<AnyRankedTensor>:$result);
  string formatTail = [{
    (`alpha` $alpha^)? (`beta` $beta^)? attr-dict `:`
    type($matrix) `,` type($x) `,` type($y)
    `` custom<DerivedTypes>(ref(type($y)), ref($alpha), type($alpha),
                            ref($beta), type($beta), type($result))
  }];
  string methods = [{
    PackedType getPackedType();
    DenseForm getDenseForm();
    bool readsY() { return bool(getBeta()); }
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getYMutable(); }
  }];
  let hasVerifier = 1;
}

def SpMVOp : SpMMLike<"spmv", (ins)> {
  let summary = "y = alpha A x + beta y, for vectors x and y";
  let description = [{
    A is a sparse tensor or a packed matrix. x and y are tensors or host memrefs,
    or both are device memrefs (memory space 1 or `#gpu.address_space<global>`).
    If y is a tensor the op returns the new y; otherwise it writes y.

    `alpha` defaults to 1. Where `beta` is absent or 0, y is not read. Entries
    of A may be in any order, and duplicates add up. A sparse tensor of rank 3 is
    a batch, and stands for the matrix that has its members along the diagonal.

    Sums, `alpha` and `beta` are f64 if A is, and f32 if A is f32, f16 or bf16.
    x and y have that type. With f32 sums x may also be f16 or bf16, and y may then
    have the type of x; it is rounded once.

    ```mlir
    %r = sparseditto.spmv transposed %a, %x, %y alpha %two beta %one
        : tensor<8x6xf32, #CSR>, tensor<8xf32>, tensor<6xf32>
    ```
  }];
  let assemblyFormat =
      "(`transposed` $transposed^)? $matrix `,` $x `,` $y" # formatTail;
  let builders = [OpBuilder<(ins "::mlir::Type":$result, "::mlir::Value":$matrix,
      "::mlir::Value":$x, "::mlir::Value":$y, "::mlir::Value":$beta), [{
    build($_builder, $_state, result, matrix, x, y, /*alpha=*/{}, beta,
          /*transposed=*/false, {}, false, {}, {}, {}, {}, {});
  }]>];
  let extraClassDeclaration = methods # [{
    ::mlir::Value getBias() { return {}; }
    bool getTransposedX() { return false; }
    bool getTransposedY() { return false; }
  }];
}

def SpMMOp
    : SpMMLike<"spmm", (ins UnitAttr:$transposed_x, UnitAttr:$transposed_y)> {
  let summary = "y = alpha A x + beta y, for dense matrices x and y";
  let description = [{
    Like `spmv`. On the host x and y may be transposed too, which expresses a
    product with the sparse matrix on the right. On the device their rows must be
    contiguous.

    ```mlir
    sparseditto.spmm %packed, %x, %y
        : !sparseditto.packed<8x6xf32, width = 4>, memref<6x4xf32, 1>, memref<8x4xf32, 1>
    ```
  }];
  let assemblyFormat = [{
    (`transposed` $transposed^)? $matrix `,` (`transposed` $transposed_x^)? $x `,`
    (`transposed` $transposed_y^)? $y
  }] # formatTail;
  let builders = [OpBuilder<(ins "::mlir::Type":$result, "::mlir::Value":$matrix,
      "::mlir::Value":$x, "::mlir::Value":$y, "::mlir::Value":$beta,
      "bool":$transposedX, "bool":$transposedY), [{
    build($_builder, $_state, result, matrix, x, y, /*alpha=*/{}, beta,
          /*transposed=*/false, transposedX, transposedY, {}, false, {}, {}, {},
          {}, {});
  }]>];
  let extraClassDeclaration = methods # [{
    ::mlir::Value getBias() { return {}; }
  }];
}

def FusedOp : SpMMLike<"fused", (ins Optional<DenseOperand>:$bias,
    UnitAttr:$transposed_x, UnitAttr:$transposed_y, UnitAttr:$row_bias,
    UnitAttr:$relu)> {
  let summary = "y = relu(alpha A x + beta y + bias), in one kernel";
  let description = [{
    An `spmv` or `spmm` whose kernel can also add a bias and apply a ReLU.
    The bias is a vector of y's element type, in the same kind of memory. It has
    an element for each column of A x, or with `row_bias` for each row; for vectors
    it needs `row_bias`. `relu` is `arith.maximumf` with 0, which keeps a NaN.

    ```mlir
    %r = sparseditto.fused %a, %x, %y bias(%b : tensor<4xf32>) {relu}
        : tensor<8x6xf32, #CSR>, tensor<6x4xf32>, tensor<8x4xf32>
    ```
  }];
  let assemblyFormat = [{
    (`transposed` $transposed^)? $matrix `,` (`transposed` $transposed_x^)? $x `,`
    (`transposed` $transposed_y^)? $y (`bias` `(` $bias^ `:` type($bias) `)`)?
  }] # formatTail;
  let extraClassDeclaration = methods;
}

def SpGEMMOp : HostOp<"spgemm", [SparseRhsOp]> {
  let summary = "C = A B, for sparse matrices A and B";
  let description = [{
    A sparse result is a new tensor, which the program owns. It has an entry
    wherever a term falls, even if the terms cancel. With `into`, the result is
    that dense tensor plus the product. Entries of A and B may be in any order,
    and duplicates add up. For an f32 result either may be f16 or bf16.

    `rhs_sample` is to B what `sample` is to A. `max_workspace` caps the bytes of
    device memory beside the operands and the result. With `known_patterns` the
    op is tuned for new values on patterns that were analysed beforehand, as by
    `sd-run tune --op spgemm-values`; a lowered op still analyses them each time
    it runs.

    ```mlir
    %c = sparseditto.spgemm transposed %a, %b {max_workspace = 1000000}
        : tensor<6x8xf32, #CSR>, tensor<6x5xf32, #CSR> -> tensor<8x5xf32, #CSR>
    ```
  }];
  let arguments = !con(
    (ins AnyRankedTensor:$matrix, AnyRankedTensor:$rhs,
         Optional<AnyRankedTensor>:$init, UnitAttr:$transposed,
         UnitAttr:$transposed_rhs, UnitAttr:$known_patterns,
         OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$max_workspace,
         OptionalAttr<StrAttr>:$rhs_sample),
    tuningAttributes);
  // Not pure, since the program may deallocate each of two equal results.
  let results = (outs Res<AnyRankedTensor, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    (`transposed` $transposed^)? $matrix `,` (`transposed` $transposed_rhs^)? $rhs
    (`into` $init^)? attr-dict `:` type($matrix) `,` type($rhs) `->` type($result)
    `` custom<InitType>(ref(type($result)), ref($init), type($init))
  }];
  let builders = [OpBuilder<(ins "::mlir::Type":$result, "::mlir::Value":$matrix,
      "::mlir::Value":$rhs, "::mlir::Value":$init, "bool":$transposed,
      "bool":$transposedRhs), [{
    build($_builder, $_state, result, matrix, rhs, init, transposed,
          transposedRhs, false, {}, {}, {}, false, {}, {}, {}, {}, {});
  }]>];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The attribute of a linalg op that becomes `rhs_sample`.
    static constexpr ::llvm::StringLiteral kRhsSampleAttrName =
        "sparseditto.rhs_sample";
    ::llvm::StringRef getOperatorName() {
      return getKnownPatterns() ? "spgemm-values" : "spgemm";
    }
    PackedType getPackedType();
  }];
}

class OnPattern<string mnemonic, list<Trait> traits = []>
    : HostOp<mnemonic, traits # [PatternOp, DestinationStyleOpInterface,
                                 DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let results = (outs Optional<AnyRankedTensor>:$result);
  string methods = [{
    ::llvm::StringRef getOperatorName();
    PackedType getPackedType();
    bool getTransposed() { return false; }
    bool readsY() { return false; }
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getYMutable(); }
  }];
}

def SDDMMOp : OnPattern<"sddmm"> {
  let summary = "For each entry (i, j), row i of one dense matrix times row j of another";
  let description = [{
    y gets a number for each of the matrix's `sparse_tensor.values`, so `set_values`
    takes it. Those values are not read. The operands are f16, bf16, f32 or f64, and y
    has the type of their sums. With heads they are [rows, heads, width], and y is
    [values, heads]. All three are tensors or contiguous memrefs, on the host or on the
    device.

    ```mlir
    %v = sparseditto.sddmm %a, %left, %right, %y
        : tensor<8x6xf32, #CSR>, tensor<8x4xf32>, tensor<6x4xf32>, tensor<?xf32>
    ```
  }];
  let arguments = !con(
    (ins AnyRankedTensor:$matrix, DenseOperand:$left, DenseOperand:$right,
         DenseOperand:$y),
    tuningAttributes);
  let assemblyFormat = [{
    $matrix `,` $left `,` $right `,` $y attr-dict `:` type($matrix) `,` type($left) `,`
    type($right) `,` type($y) `` custom<ResultType>(ref(type($y)), type($result))
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$matrix, "::mlir::Value":$left,
      "::mlir::Value":$right, "::mlir::Value":$y), [{
    build($_builder, $_state, y.getType(), matrix, left, right, y, {}, false, {}, {},
          {}, {}, {});
  }]>];
  let hasVerifier = 1;
  let extraClassDeclaration = methods;
}

def AttentionOp : OnPattern<"attention", [AttrSizedOperandSegments, IsolatedFromAbove]> {
  let summary = "The values, weighted by a softmax over each row's entries";
  let description = [{
    Queries, keys, values and y are [rows or columns of the matrix, heads, width], of
    f16, bf16 or f32, and lie in memory as for `sddmm`. Each stored entry has a score:
    `scale` times the sum of a term for each column of the query and the key, plus its
    bias. `scale` defaults to one over the root of the keys' width.

    The term is the product of the two, unless a region makes it from an element each
    of the query, the key and the `weights`, which are [heads, width]. The `bias` is
    f32, with a number for each of the matrix's values, or a row with one for each head.

    ```mlir
    %r = sparseditto.attention %a, %q, %k, %v, %y weights(%w : tensor<2x4xf32>)
        {scale = 1.0 : f32} : tensor<8x6xf32, #CSR>, tensor<8x2x4xf32>, tensor<6x2x4xf32>,
                              tensor<6x2x5xf32>, tensor<8x2x5xf32> {
    ^bb0(%query: f32, %key: f32, %weight: f32):
      %difference = arith.subf %query, %key : f32
      %distance = math.absf %difference : f32
      %term = arith.mulf %weight, %distance : f32
      sparseditto.yield %term : f32
    }
    ```
  }];
  let arguments = !con(
    (ins AnyRankedTensor:$matrix, DenseOperand:$queries, DenseOperand:$keys,
         DenseOperand:$values, DenseOperand:$y, Optional<DenseOperand>:$weights,
         Optional<DenseOperand>:$bias, OptionalAttr<F32Attr>:$scale),
    tuningAttributes);
  let regions = (region MaxSizedRegion<1>:$region);
  let assemblyFormat = [{
    $matrix `,` $queries `,` $keys `,` $values `,` $y
    (`weights` `(` $weights^ `:` type($weights) `)`)?
    (`bias` `(` $bias^ `:` type($bias) `)`)? attr-dict `:` type($matrix) `,`
    type($queries) `,` type($keys) `,` type($values) `,` type($y)
    `` custom<ResultType>(ref(type($y)), type($result)) ($region^)?
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = methods;
}

def SolveOp : OnPattern<"solve"> {
  let summary = "y with T y = b, for a triangle T of a sparse matrix";
  let description = [{
    T is the lower triangle, or with `upper` the upper one, and with `transpose` the
    transpose of that. With `unit_diagonal` its diagonal counts as ones. Otherwise a
    missing or zero entry there ends the program. Duplicates add up. b and y are both
    vectors or both matrices, of the matrix's f32 or f64, and lie in memory as for
    `sddmm`. They may be the same.

    ```mlir
    %x = sparseditto.solve %a, %b, %y {upper}
        : tensor<8x8xf64, #CSR>, tensor<8xf64>, tensor<8xf64>
    ```
  }];
  let arguments = !con(
    (ins AnyRankedTensor:$matrix, DenseOperand:$b, DenseOperand:$y, UnitAttr:$upper,
         UnitAttr:$unit_diagonal, UnitAttr:$transpose),
    tuningAttributes);
  let assemblyFormat = [{
    $matrix `,` $b `,` $y attr-dict `:` type($matrix) `,` type($b) `,` type($y)
    `` custom<ResultType>(ref(type($y)), type($result))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = methods;
}

def AnnotateOp : HostOp<"annotate", [Pure]> {
  let summary = "The same sparse tensor, with features on its encoding";
  let description = [{
    Only the products and `pack` may use the result, so that no other dialect
    meets the `#sparseditto.encoding` wrapper.
  }];
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def PackOp : HostOp<"pack", [TunableOp]> {
  let summary = "Copy a sparse matrix to the device, in a config's layout";
  let description = [{
    The handle does not see later changes to the tensor's buffers. It may be
    passed to functions and returned from them, and lives until `release`.

    With `once` the runtime keeps the packed matrix after that. A later such op
    that finds the same pattern takes it over, and copies only values that differ.

    ```mlir
    %packed = sparseditto.pack %a {sample = "a.mtx"}
        : tensor<8x6xf32, #CSR> -> !sparseditto.packed<8x6xf32, width = 4>
    ```
  }];
  let arguments = !con((ins AnyRankedTensor:$matrix, UnitAttr:$transposed,
                            UnitAttr:$once), tuningAttributes);
  let results = (outs Res<PackedType, "", [MemAlloc]>:$packed);
  let assemblyFormat = [{
    (`transposed` $transposed^)? $matrix attr-dict `:` type($matrix) `->`
    qualified(type($packed))
  }];
  let builders = [OpBuilder<(ins "PackedType":$type, "::mlir::Value":$matrix,
                                 "bool":$transposed), [{
    build($_builder, $_state, type, matrix, transposed, /*once=*/true, {}, false,
          {}, {}, {}, {}, {});
  }]>];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    PackedType getPackedType() { return getPacked().getType(); }
  }];
}

def SetValuesOp : HostOp<"set_values", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Give a packed matrix new values on the same pattern";
  let description = [{
    The values are in the order of `sparse_tensor.values` of the tensor that was
    packed. A batch level's rows follow one another. They may be on the host or on the device.
  }];
  let arguments = (ins PackedType:$packed,
                       AnyTypeOf<[RankedTensorOf<[F16, BF16, F32, F64, I32]>,
                                  MemRefOf<[F16, BF16, F32, F64, I32]>]>:$values);
  let assemblyFormat = [{
    $packed `,` $values attr-dict `:` qualified(type($packed)) `,` type($values)
  }];
  let hasVerifier = 1;
}

def ReleaseOp : HostOp<"release"> {
  let summary = "Free a packed matrix";
  let arguments = (ins Arg<PackedType, "", [MemFree]>:$packed);
  let assemblyFormat = "$packed attr-dict `:` qualified(type($packed))";
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_OPS_TD
