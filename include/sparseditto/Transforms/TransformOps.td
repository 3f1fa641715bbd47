//===- TransformOps.td - Tuning from the transform dialect ---*- tablegen -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_TRANSFORMOPS_TD
#define SPARSEDITTO_TRANSFORMS_TRANSFORMOPS_TD

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "sparseditto/Dialect/SparseDitto/Attributes.td"

def SparseDittoTuneOp : Op<Transform_Dialect, "sparseditto.tune", [
    DeclareOpInterfaceMethods<TransformOpInterface>,
    FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface]> {
  let summary = "Tune the sparse products of a handle";
  let description = [{
    Does to the linalg ops and the products of `target` what `--sparseditto-tune`
    does to a module, with that pass's `options`, but fuses nothing. With `config`
    that is the only candidate. It consumes `target`, and returns the products.
    An op that cannot be taken over is a silenceable failure.
  }];
  let arguments = (ins TransformHandleTypeInterface:$target,
                       OptionalAttr<ConfigAttr>:$config,
                       DefaultValuedOptionalAttr<StrAttr, [{""}]>:$options);
  let results = (outs TransformHandleTypeInterface:$tuned);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
}

#endif // SPARSEDITTO_TRANSFORMS_TRANSFORMOPS_TD
