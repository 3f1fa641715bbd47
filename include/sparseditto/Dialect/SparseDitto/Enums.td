//===- Enums.td - The dialect's enums ----------------------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_ENUMS_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_ENUMS_TD

include "mlir/IR/EnumAttr.td"

// Its cases are numbered from 0, and are in lower case in the IR.
class Choice<string name, string summary, list<string> cases>
    : I32Enum<name, summary, !foreach(i, !range(cases),
                                      I32EnumCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::sparseditto";
}

// Of designs.
def IndexCode : Choice<"IndexCode", "column index encoding",
                       ["I32", "I16", "Delta16", "Delta8", "Diagonal", "Gap8"]>;
def RowOrder : Choice<"RowOrder", "order of the rows", ["Natural", "Clustered"]>;
def Split : Choice<"Split", "unit of parallel work", ["Rows", "Entries", "Columns"]>;
def Flow : Choice<"Flow", "path of the dense operand", ["Gather", "Staged"]>;
def Combine : Choice<"Combine", "how the pieces of a row meet", ["Ordered", "Atomic"]>;
def Accumulator : Choice<"Accumulator", "where a row of an SpGEMM is summed",
    ["None", "Merge", "Sort", "Hash", "Dense", "Bitmap", "Global", "Masks"]>;
def CachePolicy : Choice<"CachePolicy", "cache hint for the matrix",
                         ["Normal", "Bypass", "Stream"]>;

// Of tuning.
def Basis : Choice<"Basis", "ground for a choice", ["Measured", "Predicted", "Fallback"]>;
def Coverage : Choice<"Coverage", "set of candidates to try", ["All", "Only"]>;

// Of device ops.
def Access : I32EnumAttr<"Access", "kind of memory access", [
  // Cached at all levels.
  I32EnumAttrCase<"Plain", 0, "plain">,
  // Sees what other blocks of this launch published with a ticket.
  I32EnumAttrCase<"Coherent", 1, "coherent">,
  // Not needed again soon.
  I32EnumAttrCase<"Streaming", 2, "streaming">,
  // Seen at once by other threads and by the host, which may wait for it.
  I32EnumAttrCase<"Volatile", 3, "volatile">,
  // The rest read data that neither this launch nor one that it overlaps
  // writes, with the cache policies of `#sparseditto.hw`.
  I32EnumAttrCase<"Constant", 4, "constant">,
  I32EnumAttrCase<"ConstantBypass", 5, "constant_bypass">,
  I32EnumAttrCase<"ConstantStream", 6, "constant_stream">]> {
  let cppNamespace = "::sparseditto";
}

def MmaType : I32EnumAttr<"MmaType", "type of a tensor core's factors", [
  I32EnumAttrCase<"TF32", 0, "tf32">,
  I32EnumAttrCase<"F64", 1, "f64">,
  I32EnumAttrCase<"F16", 2, "f16">,
  I32EnumAttrCase<"BF16", 3, "bf16">]> {
  let cppNamespace = "::sparseditto";
}

def Reduction : I32EnumAttr<"Reduction", "way to combine integers", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Or", 1, "or">,
  I32EnumAttrCase<"Min", 2, "min">,
  I32EnumAttrCase<"Max", 3, "max">]> {
  let cppNamespace = "::sparseditto";
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_ENUMS_TD
