//===- Registry.cpp - All formats and operators ---------------------------===//

#include "Texts.h"
#include "sparseditto/Agent/Operator.h"

using namespace sparseditto;

namespace sparseditto::formats {

/// A layout's number is an input to stored weights, so new ones go last.
static void registerAll() {
  SD_REGISTER_FORMAT(csr);
  SD_REGISTER_FORMAT(sell);
  SD_REGISTER_FORMAT(segments);
  SD_REGISTER_FORMAT(ell);
  SD_REGISTER_FORMAT(coo);
  SD_REGISTER_FORMAT(csc);
  SD_REGISTER_FORMAT(pairs);
  SD_REGISTER_FORMAT(places);
  SD_REGISTER_FORMAT(bins);
  SD_REGISTER_FORMAT(spans);
  SD_REGISTER_FORMAT(tiles);
}

} // namespace sparseditto::formats

namespace sparseditto::operators {

/// Reports list them in this order.
static void registerAll() {
  SD_REGISTER_OPERATOR(spmv);
  SD_REGISTER_OPERATOR(spmm);
  SD_REGISTER_OPERATOR(spgemm);
  SD_REGISTER_OPERATOR(spgemmValues);
  SD_REGISTER_OPERATOR(sddmm);
  SD_REGISTER_OPERATOR(attention);
  SD_REGISTER_OPERATOR(spsv);
  SD_REGISTER_OPERATOR(spsm);
}

} // namespace sparseditto::operators

/// It runs before other initialisers, which may register more. The build has
/// the linker keep it, so that a compiler which embeds us needs no call.
extern "C" [[gnu::constructor(200)]] void sparsedittoRegisterOperators() {
  formats::registerAll();
  operators::registerAll();
}

std::string_view sparseditto::operatorText(std::string_view path) {
  static const std::map<std::string_view, std::string_view> files = {
#include "OperatorTexts.inc"
  };
  return files.at(path);
}
