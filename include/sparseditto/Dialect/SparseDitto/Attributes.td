//===- Attributes.td - Designs and records of tuning -------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_TD

include "mlir/IR/AttrTypeBase.td"
include "sparseditto/Dialect/SparseDitto/Dialect.td"
include "sparseditto/Dialect/SparseDitto/Enums.td"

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

def CoverageAttr : EnumAttr<SparseDitto_Dialect, Coverage, "search"> {
  let summary = "Which candidates to try, whatever the budget";
  let description = [{
    `all` tries every candidate. `only` does too, and tries no neighbours of them.
  }];
  let assemblyFormat = "`<` $value `>`";
}

def FeaturesAttr : AttrDef<SparseDitto_Dialect, "Features"> {
  let mnemonic = "features";
  let summary = "The structural features of a matrix";
  let description = [{
    Numbers under the names that `sd-run info` prints, as in
    `#sparseditto.features<rows = 8, cols = 6, entries = 12>`. A feature that is
    left out has its default. They describe the matrix as an operand of the op
    that uses it.
  }];
  let parameters = (ins "::mlir::DictionaryAttr":$values);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static FeaturesAttr get(::mlir::MLIRContext *context,
                            const Features &features);
    Features getFeatures() const;
  }];
}

def EncodingAttr : AttrDef<SparseDitto_Dialect, "Encoding"> {
  let mnemonic = "encoding";
  let summary = "A sparse tensor encoding with the features of a sample";
  let description = [{
    Upstream's encoding has no room for features, so this one wraps it:
    `#sparseditto.encoding<#CSR, <rows = 8, cols = 6, entries = 12>>`. Only
    `sparseditto.annotate` makes such a tensor, and only this dialect uses it.
    For a transposed matrix the features are those of the transpose.
  }];
  let parameters = (ins "::mlir::Attribute":$storage, "FeaturesAttr":$features);
  let assemblyFormat = "`<` $storage `,` $features `>`";
  let genVerifyDecl = 1;
}

class Microseconds<string summary>
    : OptionalParameter<"::mlir::FloatAttr", summary> {
  let parser = "parseNumber($_parser)";
  let printer = "printNumber($_printer, $_self)";
}

def TuningAttr : AttrDef<SparseDitto_Dialect, "Tuning"> {
  let mnemonic = "tuning";
  let summary = "How a config was chosen, and for which device";
  let description = [{
    `basis` is `measured` on a GPU, `predicted` on the emulator, which times
    nothing, and `fallback` where there was no sample to tune on. `version`
    covers all that tuning leaves on an op.

    With `source`, the winner is that CUDA C++, which a model wrote, and `config`
    is the best design that it beat. Such kernels run only on the `pattern` that
    they were checked on.
  }];
  let parameters = (ins
    AttrParameter<"int", "always 1">:$version,
    EnumParameter<Basis>:$basis,
    StringRefParameter<"the device's name">:$device,
    AttrParameter<"int", "ten times the compute capability">:$sm,
    "int":$multiprocessors,
    AttrParameter<"int64_t", "shared memory for one block">:$shared_bytes,
    "int64_t":$l2_bytes,
    Microseconds<"the measured or predicted time of one call">:$us,
    Microseconds<"the measured time of cuSPARSE at its best">:$cusparse_us,
    OptionalParameter<"::mlir::StringAttr", "a hash of the sample's pattern">:$pattern,
    OptionalParameter<"::mlir::StringAttr", "the winner's CUDA C++">:$source);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static constexpr int kVersion = 1;
    static TuningAttr get(::mlir::MLIRContext *context, Basis basis,
                          const DeviceInfo &target,
                          std::optional<double> us = {},
                          std::optional<double> cusparseUs = {});
    DeviceInfo getTarget() const;
    TuningAttr withSource(::llvm::StringRef source,
                          ::llvm::StringRef pattern) const;
  }];
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_TD
