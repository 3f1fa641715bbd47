//===- Format.cpp - CSR in spans of equal work ----------------------------===//

#include "Spans.h"
#include "sparseditto/Codegen/DenseOperandFormat.h"

using namespace sparseditto;
using namespace sparseditto::spans;

/// A small matrix gets shorter spans, until it has so many. It is no property
/// of the GPU, so that all give the same bits.
static constexpr int kEnoughSpans = 512, kShortestSpan = 128;

namespace {

class Spans final : public DenseOperandFormat {
public:
  Spans()
      : DenseOperandFormat(
            "spans", Split::Entries, {"unroll"},
            "`layout = spans` is the matrix as it came, of which each block "
            "takes an equal number of entries and rows, however long or "
            "short those are.") {}

private:
  /// A packed layout is faster, where there is time to search.
  std::vector<Strategy> strategies() const override { return {}; }
  std::string_view strategyOf(const Design &) const override { return "csr"; }
  int sumsPerElement() const override { return 2; }

  Status verifyPart(const Settings &s) const override {
    SD_TRY(inRange("block", s.block, kWarpSize, 256));
    return s.tile() == 1 ? ok() : powerOfTwo("unroll", s.unroll, 1, 16);
  }
  Status checkPart(const Part &part) const override {
    const Settings &s = part.settings;
    int sharers = s.tile() == 1 ? kWarpSize : s.block / s.lanes;
    int most = longestChain(part.signature.type) * sharers / 2;
    if (span.get(s) > most)
      return fail("span = ", span.get(s), " exceeds the ", most,
                  " entries whose sum is accurate with this block and lanes");
    return ok();
  }
  int64_t sharedBytes(const Part &part) const override {
    return SharedLayout(part, span.get(part.settings)).bytes;
  }

  PartLaunch prepare(const Part &part, const DeviceInfo &,
                     Program &program) const override {
    program.packers.push_back({"csr", part.prefix});
    return {part.name("spans"), 1, concat(sharedBytes(part))};
  }

  Status addBindSteps(const Part &part, Plan &plan,
                      Program &program) const override {
    auto assign = [&](const std::string &name, const std::string &value) {
      program.onBind.emplace_back(AssignStep{name, value});
      return name;
    };
    int longest = span.get(part.settings), tile = part.settings.tile();
    std::string even =
        assign(part.name("even"), concat("(rows + entries) / ", kEnoughSpans));
    std::string own =
        assign(part.name("span"),
               concat(even, " + (", even, " < ", kShortestSpan, ") * (",
                      kShortestSpan, " - ", even, ") - (", even, " > ", longest,
                      ") * (", even, " - ", longest, ")"));
    std::string count = assign(
        part.name("spans"), concat("(rows + entries + ", own, " - 1) / ", own));
    assign(part.name("followsCuts"), "0");
    // The columns of one launch, which the pieces need room for.
    std::string columns = concat(llvm::alignTo(part.signature.width, tile));
    if (!part.signature.width) {
      int most = mostTiles(part) * tile, least = std::max(128, tile);
      columns = assign(kStripName, most <= least ? concat(most)
                                                 : concat(least, " * (1 + (",
                                                          count, " <= 4096))"));
      program.callGuards.push_back(concat("width <= ", kStripName));
    }
    program.onBind.insert(
        program.onBind.end(),
        {SizeStep{part.name("pieces"),
                  concat(count, " * ", columns, " * ", part.elementBytes())},
         SizeStep{part.name("workspace"),
                  concat("(", count, " + 1) * ", recordBytes(part))}});
    constexpr int kBlock = 64;
    KernelBuilder k(concat("cut_spans_", recordBytes(part)), kBlock, plan.type);
    emitCuts(k, part);
    SD_ASSIGN(program.onBind.emplace_back(),
              finishLaunch(k, plan, concat(count, " / ", kBlock, " + 1")));
    return ok();
  }

  void emit(KernelBuilder &k, const Part &part, Int block) const override {
    // Cuts that are not being written are read before the wait for operands.
    if (part.settings.overlap)
      k.when(k.scalar(part.name("followsCuts")) != 0, [&] { k.gridWait(); });
    Span own(k, part, span.get(part.settings), block);
    part.settings.tile() == 1 ? emitProducts(own) : emitWalk(own);
  }

  const Setting &span = declare(
      {"span", Group::Schedule, Domain::powersOfTwo(kShortestSpan, 4096), 512,
       "entries and rows for each block of a large matrix"});
};

} // namespace

SD_DEFINE_FORMAT(spans, Spans)
