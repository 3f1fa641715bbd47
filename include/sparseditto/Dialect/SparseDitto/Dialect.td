//===- Dialect.td - The dialect ----------------------------*- tablegen -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_DIALECT_TD
#define SPARSEDITTO_DIALECT_SPARSEDITTO_DIALECT_TD

include "mlir/IR/DialectBase.td"

def SparseDitto_Dialect : Dialect {
  let name = "sparseditto";
  let cppNamespace = "::sparseditto";
  let summary = "Sparse products, their designs and their GPU kernels";
  let description = [{
    The dialect has three parts: the product ops that stand in a user's program,
    the `#sparseditto.config` attribute that names one design for a product, and
    the device ops that generated kernels use for what differs between a GPU and
    the emulator.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
    void registerAttributes();
    void registerTypes();
    void registerBufferization();

    /// The attribute of a function's argument that names a typical matrix.
    static constexpr ::llvm::StringLiteral kSampleAttrName = "sparseditto.sample";
    /// What --sparseditto-rank adds to an op beside its ranking.
    static constexpr ::llvm::StringLiteral kEnergiesAttrName = "sparseditto.energies",
                                           kSharesAttrName = "sparseditto.shares";
  }];
}

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_DIALECT_TD
