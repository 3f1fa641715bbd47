//===- Config.td - A design as an attribute ----------------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_CONFIG_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_CONFIG_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "sparseditto/Dialect/SparseDitto/Dialect.td"

class Choice<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::sparseditto";
}

def IndexCode : Choice<"IndexCode", "column index encoding", [
  I32EnumCase<"I32", 0, "i32">,
  I32EnumCase<"I16", 1, "i16">,
  I32EnumCase<"Delta16", 2, "delta16">,
  I32EnumCase<"Delta8", 3, "delta8">,
  I32EnumCase<"Diagonal", 4, "diagonal">]>;

def RowOrder : Choice<"RowOrder", "order of the rows", [
  I32EnumCase<"Natural", 0, "natural">,
  I32EnumCase<"Clustered", 1, "clustered">]>;

def Split : Choice<"Split", "unit of parallel work", [
  I32EnumCase<"Rows", 0, "rows">,
  I32EnumCase<"Entries", 1, "entries">,
  I32EnumCase<"Columns", 2, "columns">]>;

def Flow : Choice<"Flow", "path of the dense operand", [
  I32EnumCase<"Gather", 0, "gather">,
  I32EnumCase<"Staged", 1, "staged">]>;

def Combine : Choice<"Combine", "how the pieces of a row meet", [
  I32EnumCase<"Ordered", 0, "ordered">,
  I32EnumCase<"Atomic", 1, "atomic">]>;

def Accumulator : Choice<"Accumulator", "where a row of an SpGEMM is summed", [
  I32EnumCase<"None", 0, "none">,
  I32EnumCase<"Merge", 1, "merge">,
  I32EnumCase<"Sort", 2, "sort">,
  I32EnumCase<"Hash", 3, "hash">,
  I32EnumCase<"Dense", 4, "dense">,
  I32EnumCase<"Bitmap", 5, "bitmap">,
  I32EnumCase<"Global", 6, "global">,
  I32EnumCase<"Masks", 7, "masks">]>;

def CachePolicy : Choice<"CachePolicy", "cache hint for the matrix", [
  I32EnumCase<"Normal", 0, "normal">,
  I32EnumCase<"Bypass", 1, "bypass">,
  I32EnumCase<"Stream", 2, "stream">]>;

class SettingsAttr<string name, string keyword, string meaning>
    : AttrDef<SparseDitto_Dialect, name> {
  let mnemonic = keyword;
  let summary = meaning;
  let description = [{ [Designs](designs.md) lists its settings. }];
  let parameters = (ins AttrParameter<"::sparseditto::Settings",
      "those of other groups have their defaults",
      "const ::sparseditto::Settings &">:$settings);
  let hasCustomAssemblyFormat = 1;
}

def ReprAttr
    : SettingsAttr<"Repr", "repr", "R: the value layout and the index metadata">;
def ScheduleAttr : SettingsAttr<"Schedule", "schedule",
                                "S: the parallel decomposition and the dataflow">;
def HardwareAttr
    : SettingsAttr<"Hardware", "hw", "θH: the mapping to the hardware">;

def ConfigAttr : AttrDef<SparseDitto_Dialect, "Config"> {
  let mnemonic = "config";
  let summary = "One design for a sparse product: the tuple ⟨R, S, θH⟩";
  let description = [{
    ```mlir
    #sparseditto.config<
      repr = <layout = sell, index = delta16, sort = 1024>,
      schedule = <split = rows, cut = 32>,
      hw = <block = 128, unroll = 4>>
    ```
    A composite gives the rows of at most `upto` entries to this part and the
    longer ones to `rest`. All parts run in one launch.
  }];
  let parameters = (ins
    "ReprAttr":$repr, "ScheduleAttr":$schedule, "HardwareAttr":$hw,
    DefaultValuedParameter<"int", "0", "longest row of this part">:$upto,
    OptionalParameter<"ConfigAttr", "the design of the longer rows">:$rest);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// `design` must be legal.
    static ConfigAttr get(::mlir::MLIRContext *context, const Design &design);
    Design getDesign() const;
  }];
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_CONFIG_TD
