//===- TunableOp.td - What the tuning passes work on -------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_TUNABLEOP_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_TUNABLEOP_TD

include "mlir/IR/OpBase.td"

class Accessors<string name, string type> {
  list<InterfaceMethod> methods = [
    InterfaceMethod<"Null if absent.", type, "get" # name # "Attr">,
    InterfaceMethod<"Null removes it.", "void", "set" # name # "Attr",
                    (ins type:$value)>];
}

def TunableOp : OpInterface<"TunableOp"> {
  let cppNamespace = "::sparseditto";
  let description = [{
    An op that has a config of its own: `pack`, or a product whose matrix is not
    packed yet. The matrix of `spgemm` is its left operand.
  }];
  let methods = !listconcat([
    InterfaceMethod<"", "::mlir::OpOperand &", "getMatrixMutable">,
    InterfaceMethod<"", "bool", "getTransposed">,
    InterfaceMethod<"The type of the matrix once it is packed.",
                    "::sparseditto::PackedType", "getPackedType">,
    InterfaceMethod<"The name of what it computes.", "::llvm::StringRef",
                    "getOperatorName", (ins), "", [{
      return $_op.getPackedType().getWidth() == PackedType::kVector ? "spmv"
                                                                    : "spmm";
    }]>],
    Accessors<"Sample", "::mlir::StringAttr">.methods,
    Accessors<"Deterministic", "::mlir::UnitAttr">.methods,
    Accessors<"Ranking", "::mlir::ArrayAttr">.methods,
    Accessors<"Candidates", "::mlir::ArrayAttr">.methods,
    Accessors<"Search", "::sparseditto::CoverageAttr">.methods,
    Accessors<"Config", "::sparseditto::ConfigAttr">.methods,
    Accessors<"Tuning", "::sparseditto::TuningAttr">.methods);
}

def SparseRhsOp : OpInterface<"SparseRhsOp", [TunableOp]> {
  let cppNamespace = "::sparseditto";
  let description = [{ A tunable op whose right operand is sparse too. }];
  let methods = !listconcat([
    InterfaceMethod<"", "::mlir::TypedValue<::mlir::RankedTensorType>", "getRhs">,
    InterfaceMethod<"", "bool", "getTransposedRhs">],
    Accessors<"RhsSample", "::mlir::StringAttr">.methods,
    Accessors<"MaxWorkspace", "::mlir::IntegerAttr">.methods);
}

def PatternOp : OpInterface<"PatternOp", [TunableOp]> {
  let cppNamespace = "::sparseditto";
  let description = [{
    An op whose first operand is a sparse tensor that takes no `pack`. The others
    are dense, and it overwrites y.
  }];
  let methods = [InterfaceMethod<"", "::mlir::OpOperand &", "getYMutable">];
}

def SpMMLikeOp : OpInterface<"SpMMLikeOp", [TunableOp]> {
  let cppNamespace = "::sparseditto";
  let description = [{ `contract`, or one of its named forms. }];
  let methods = [
    InterfaceMethod<"", "::mlir::Value", "getX">,
    InterfaceMethod<"", "::mlir::Value", "getY">,
    InterfaceMethod<"", "::mlir::OpOperand &", "getYMutable">,
    InterfaceMethod<"Null for 1.", "::mlir::Value", "getAlpha">,
    InterfaceMethod<"Null for 1 if it reads y, and else for 0.",
                    "::mlir::Value", "getBeta">,
    InterfaceMethod<"", "bool", "readsY">,
    InterfaceMethod<"Null if there is none.", "::mlir::Value", "getBias">,
    InterfaceMethod<"", "::sparseditto::DenseForm", "getDenseForm">,
    InterfaceMethod<"", "void", "setTransposed", (ins "bool":$value)>,
    InterfaceMethod<"", "bool", "getTransposedX">,
    InterfaceMethod<"", "bool", "getTransposedY">];
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_TUNABLEOP_TD
