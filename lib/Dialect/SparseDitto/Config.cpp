//===- Config.cpp - The design tuple --------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/Config.h"
#include "DesignRules.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sparseditto;

#include "sparseditto/Dialect/SparseDitto/ConfigEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Config.cpp.inc"

void SparseDittoDialect::registerConfigAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "sparseditto/Dialect/SparseDitto/Config.cpp.inc"
      >();
}

using Diagnose = function_ref<InFlightDiagnostic()>;

static LogicalResult report(Diagnose emitError, const Status &status) {
  return status ? success() : emitError() << status.message();
}

LogicalResult ReprAttr::verify(Diagnose emitError, Layout, IndexCode, RowOrder,
                               int sort, int panel, int blockRows,
                               int blockCols, int run) {
  return report(emitError, verifyRepr({.sort = sort,
                                       .panel = panel,
                                       .blockRows = blockRows,
                                       .blockCols = blockCols,
                                       .run = run}));
}

LogicalResult ScheduleAttr::verify(Diagnose emitError, Split, int team, int cut,
                                   int streams, Flow, Combine,
                                   Accumulator accumulator, bool, int stash) {
  return report(emitError, verifySchedule({.team = team,
                                           .cut = cut,
                                           .streams = streams,
                                           .accumulator = accumulator,
                                           .stash = stash}));
}

LogicalResult HardwareAttr::verify(Diagnose emitError, int block, int cluster,
                                   int lanes, int vector, int unroll,
                                   int occupancy, CachePolicy cache, int keep,
                                   bool, bool, bool, bool, int table,
                                   int window, int copies, bool) {
  return report(emitError, verifyHardware({.block = block,
                                           .cluster = cluster,
                                           .lanes = lanes,
                                           .vector = vector,
                                           .unroll = unroll,
                                           .occupancy = occupancy,
                                           .cache = cache,
                                           .keep = keep,
                                           .table = table,
                                           .window = window,
                                           .copies = copies}));
}

static Design designOf(ReprAttr r, ScheduleAttr s, HardwareAttr h, int upto,
                       ConfigAttr rest) {
  Design design = rest ? rest.getDesign() : Design();
  design.insert(design.begin(),
                {r.getLayout(),      r.getIndex(),        r.getOrder(),
                 r.getSort(),        r.getPanel(),        r.getBlockRows(),
                 r.getBlockCols(),   r.getRun(),          s.getSplit(),
                 s.getTeam(),        s.getCut(),          s.getStreams(),
                 s.getFlow(),        s.getCombine(),      h.getBlock(),
                 h.getCluster(),     h.getLanes(),        h.getVector(),
                 h.getUnroll(),      h.getOccupancy(),    h.getCache(),
                 h.getKeep(),        h.getStreamResult(), h.getPrefetch(),
                 h.getLookahead(),   h.getOverlap(),      upto,
                 s.getAccumulator(), s.getWideSums(),     s.getStash(),
                 h.getTable(),       h.getWindow(),       h.getCopies(),
                 h.getExchange()});
  return design;
}

LogicalResult ConfigAttr::verify(Diagnose emitError, ReprAttr repr,
                                 ScheduleAttr schedule, HardwareAttr hw,
                                 int upto, ConfigAttr rest) {
  return report(emitError,
                verifyDesign(designOf(repr, schedule, hw, upto, rest)));
}

Design ConfigAttr::getDesign() const {
  return designOf(getRepr(), getSchedule(), getHw(), getUpto(), getRest());
}

ConfigAttr ConfigAttr::get(MLIRContext *context, const Design &design) {
  context->loadDialect<SparseDittoDialect>();
  ConfigAttr config;
  for (const Tuple &t : llvm::reverse(design))
    config = get(
        context,
        ReprAttr::get(context, t.layout, t.index, t.order, t.sort, t.panel,
                      t.blockRows, t.blockCols, t.run),
        ScheduleAttr::get(context, t.split, t.team, t.cut, t.streams, t.flow,
                          t.combine, t.accumulator, t.wideSums, t.stash),
        HardwareAttr::get(context, t.block, t.cluster, t.lanes, t.vector,
                          t.unroll, t.occupancy, t.cache, t.keep,
                          t.streamResult, t.prefetch, t.lookahead, t.overlap,
                          t.table, t.window, t.copies, t.exchange),
        t.upto, config);
  return config;
}

bool sparseditto::isDeterministic(const Design &design) {
  return llvm::all_of(design, [](const Tuple &part) {
    return part.combine == Combine::Ordered;
  });
}

std::string sparseditto::printDesign(MLIRContext *context,
                                     const Design &design) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << Attribute(ConfigAttr::get(context, design));
  return text;
}

Result<Design> sparseditto::parseDesign(MLIRContext *context, StringRef text) {
  // MLIR's parser recurses without a limit, and the text may be a model's.
  constexpr size_t kMostAngles = 256;
  if (size_t at = text.find_first_of("[({"); at != StringRef::npos)
    return fail("illegal config: unexpected '", text[at], "'");
  if (text.count('<') > kMostAngles)
    return fail("illegal config: it has over ", kMostAngles, " of '<'");
  context->loadDialect<SparseDittoDialect>();
  std::string cause;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    if (cause.empty())
      cause = diagnostic.str();
  });
  auto config = dyn_cast_or_null<ConfigAttr>(parseAttribute(text, context));
  if (!config)
    return fail("illegal config: ",
                cause.empty() ? "expected #sparseditto.config<...>" : cause);
  return config.getDesign();
}
