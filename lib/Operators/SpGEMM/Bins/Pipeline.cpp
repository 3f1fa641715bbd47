//===- Pipeline.cpp - The programs of an SpGEMM ---------------------------===//
//
// The first bin counts its rows and lists the others; the later bins count
// theirs side by side; one kernel makes the row pointers and posts the size.
// The host then knows every list's length, and launches only what has work.
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

static std::string minText(const std::string &a, const std::string &b) {
  return concat("(", a, " + (", b, " - ", a, ") * (", b, " < ", a, "))");
}

/// A power of two, for which the tiles do not outnumber their sums.
static std::string tileRowsText() {
  std::string text = concat(kLeastTileRows);
  int64_t reach = int64_t(kLeastTileRows) * state::kMostTiles;
  for (int factor : {2, 2, 2, 2, 4, 8, 16}) {
    text += concat(" * (1 + ", factor - 1, " * (rows > ", reach, "))");
    reach *= factor;
  }
  return text;
}

namespace {

/// Builds one program of a design with bins.
class Pipeline {
public:
  Pipeline(Plan &plan, const Design &design, const DeviceInfo &target,
           std::string prefix)
      : plan(plan), design(design), target(target), prefix(std::move(prefix)),
        bins(int(design.size())) {}

  /// Both phases, the second of which is the stage `last`.
  Result<Program> buildFull(Stage last);
  Result<Program> buildValues();

private:
  Bin binAt(int index, Stage stage) const {
    return {design[index], plan.type, stage, index, bins};
  }
  Result<LaunchStep> build(int index, Stage stage, Link link, bool counts);
  void addConstants();
  bool spreads() const {
    return std::ranges::count(design, RowOrder::Clustered, &Settings::order);
  }
  void addWorkspace(std::vector<Step> &steps, Stage last) const;
  /// Returns its bytes, as an expression.
  std::string addGiantRoom(std::vector<Step> &steps) const;
  /// The blocks of a bin after the first that count, as an expression.
  std::string countingBlocks(const Bin &bin) const;
  Status addSpread(std::vector<Step> &steps, Stage last);
  Status addMasks();
  void addReceive(std::vector<Step> &steps) const;
  Status addCounting(Stage stage);
  /// The launches of the second phase, which run only if `condition` is 1.
  Status addWriting(Stage stage, const std::string &condition);

  Plan &plan;
  const Design &design;
  const DeviceInfo &target;
  std::string prefix;
  int bins;
  Program program;
};

} // namespace

static std::string numberName(int number) { return concat("number", number); }

Result<LaunchStep> Pipeline::build(int index, Stage stage, Link link,
                                   bool counts) {
  SD_ASSIGN(LaunchStep launch, buildBin(plan, binAt(index, stage)));
  std::map<std::string, std::string> names = {
      {"bin", numberName(index)},
      {"link", numberName(int(link))},
      {"counting", numberName(counts)},
      {"listed", counts ? numberName(0) : Bin::name(index, "rows")}};
  if (counts)
    names.insert({{"cColIdx", "stashColumns"}, {"cValues", "stashValues"}});
  if (design[index].order == RowOrder::Clustered &&
      binAt(index, stage).hasValues())
    names.insert({{"bColIdx", "spreadColumns"}, {"bValues", "spreadValues"}});
  for (std::string &argument : launch.arguments)
    if (auto found = names.find(argument); found != names.end())
      argument = found->second;
  return launch;
}

/// Limits are scalars, so that designs which differ in them share kernels.
void Pipeline::addConstants() {
  std::vector<Step> &steps = program.onBind;
  steps = {SizeStep{"state", concat(4 * state::kWords)}, ClearStep{"state"}};
  for (int number = 0; number < kMostParts; ++number)
    steps.emplace_back(AssignStep{numberName(number), concat(number)});
  bool byProducts = false;
  for (int i = 0; i < bins; ++i) {
    int upto = design[i].upto;
    byProducts |= i && upto;
    steps.emplace_back(
        AssignStep{Bin::name(i, "upto"), concat(upto ? upto : INT32_MAX)});
    steps.emplace_back(AssignStep{Bin::name(i, "longest"),
                                  concat(longestRowOf(design[i], plan.type))});
  }
  steps.emplace_back(AssignStep{"byProducts", concat(int(byProducts))});
}

/// A cluster has a sum for each column of its window. They get a small share of
/// the workspace, and less beside a stash, so that both fit the device's pool.
std::string Pipeline::addGiantRoom(std::vector<Step> &steps) const {
  const Settings &s = design.back();
  if (!takesGiants(s))
    return "0";
  int bytes = giantSumBytes(plan.type);
  for (const auto &[name, value] :
       std::vector<std::pair<std::string, std::string>>{
           {"giantShare",
            concat("workspace / ", bytes * (s.stash ? 64 : 16), " + 1")},
           {"giantWindow", minText("(cols + 1)", concat(s.window))},
           {"giantRoom", minText("giantWindow", "giantShare")},
           {"giants",
            minText("(giantShare / giantRoom)",
                    concat(std::max(1, target.multiprocessors / s.cluster)))}})
    steps.emplace_back(AssignStep{name, value});
  return concat("giants * giantRoom * ", bytes);
}

void Pipeline::addWorkspace(std::vector<Step> &steps, Stage last) const {
  bool hasStash = last == Stage::Stash;
  int64_t spreadBytes =
      !spreads() ? 0 : sizeOf(plan.type) + (last == Stage::Values ? 8 : 4);
  bool hasMasks = llvm::any_of(design, std::mem_fn(&Settings::readsMasks));
  std::string lists = concat("rows * ", 4 * (bins - 1)),
              giantBytes = addGiantRoom(steps);
  steps.emplace_back(AssignStep{
      "needed", concat(4 * state::kWords, " + ", lists, " + ", giantBytes,
                       " + bEntries * ", spreadBytes,
                       hasMasks ? " + bEntries * 8 + bRows * 4" : "",
                       takesGroups(design[0]) ? " + bEntries * 4" : "",
                       hasStash ? " + rows * 4 + 8" : "")});
  steps.emplace_back(GuardStep{"needed <= workspace"});
  for (const Settings &s : design)
    if (s.isNetwork())
      steps.emplace_back(
          GuardStep{concat("cols <= ", kLastSortKey / sortKeyBase(s))});
  if (design[0].accumulator == Accumulator::Masks)
    steps.emplace_back(GuardStep{concat("cols <= ", kWidestMasked)});
  // Rows that are out of order cannot be cut into windows.
  for (const Settings &s : design)
    if (s.order == RowOrder::Clustered)
      steps.emplace_back(GuardStep{concat("cols <= ", s.window)});
  steps.emplace_back(SizeStep{"lists", lists});
  if (takesGiants(design.back()))
    steps.emplace_back(SizeStep{"giantSums", giantBytes});
  if (!hasStash)
    return;
  // An entry's share of `tileStarts` is far less than a byte.
  int64_t partBytes = state::kStashParts * (4 + sizeOf(plan.type)) + 1;
  steps.emplace_back(AssignStep{
      "stashPart", concat(minText("(workspace - needed)",
                                  concat(int64_t(design[0].stash) << 20)),
                          " / ", partBytes)});
  std::string room = concat("stashPart * ", state::kStashParts);
  // A thread makes all marks of its row, so long rows get fewer.
  steps.emplace_back(AssignStep{
      "markBits", concat(llvm::Log2_32(kCopyTile), " + 3 * (", room, " > ",
                         takesGiants(design.back()) ? 0 : 400,
                         " * rows) + 2 * (", room, " > 4000 * rows)")});
  steps.emplace_back(SizeStep{"stashColumns", room + " * 4"});
  steps.emplace_back(
      SizeStep{"stashValues", concat(room, " * ", sizeOf(plan.type))});
  steps.emplace_back(
      SizeStep{"tileStarts", ceilDivText(room, kCopyTile) + " * 4"});
  steps.emplace_back(SizeStep{"stashed", "rows * 4"});
}

Status Pipeline::addSpread(std::vector<Step> &steps, Stage last) {
  if (!spreads())
    return ok();
  steps.emplace_back(SizeStep{"spreadColumns", "bEntries * 4"});
  steps.emplace_back(
      SizeStep{"spreadValues", concat("bEntries * ", sizeOf(plan.type))});
  if (last == Stage::Values) {
    steps.emplace_back(SizeStep{"spreadSources", "bEntries * 4"});
    SD_ASSIGN(program.onCall.emplace_back(),
              buildSpreadValues(plan, "spreadSources", "bEntries",
                                design[0].overlap));
  }
  SD_ASSIGN(steps.emplace_back(), buildSpread(plan, last == Stage::Values));
  return ok();
}

Status Pipeline::addMasks() {
  auto reader = std::ranges::find_if(design, &Settings::readsMasks);
  if (reader == design.end())
    return ok();
  SD_ASSIGN(LaunchStep launch, buildMasksOfB(plan, *reader));
  if (takesGroups(*reader))
    program.onCount.emplace_back(SizeStep{"bMaskEntries", "bEntries * 4"});
  program.onCount.insert(program.onCount.end(),
                         {SizeStep{"bMasks", "bEntries * 8"},
                          SizeStep{"bMaskCounts", "bRows * 4"}, launch});
  return ok();
}

void Pipeline::addReceive(std::vector<Step> &steps) const {
  steps.emplace_back(ReceiveStep{reportedScalars(bins)});
  steps.emplace_back(GuardStep{"unbinned == 0"});
}

/// The last bin leads the others, since its rows take longest. Even if it is
/// alone: `buildOffsets` must not start before the last call has cleared its
/// sums. Where the first of two bins sees to that, the size can be reported
/// before the second has found that it has no rows.
static Link linkOf(int index, int bins) {
  if (bins == 2)
    return index ? Link::Follows : Link::Leads;
  return index == bins - 1 ? Link::Leads
         : index == 0      ? Link::Follows
                           : Link::Joins;
}

std::string Pipeline::countingBlocks(const Bin &bin) const {
  // More blocks than run at once, so that uneven rows even out.
  constexpr int kWaves = 4;
  if (takesGiants(bin.settings))
    return "giants";
  // Groups leave few rows, and blocks that find none still take time.
  if (takesGroups(design[0]))
    return concat(target.multiprocessors);
  int64_t resident = std::min<int64_t>(
      1536 / bin.settings.block, blocksThatFit(bin.sharedBytes(), target));
  return concat(llvm::divideCeil(kWaves * resident * target.multiprocessors,
                                 bin.cluster()));
}

Status Pipeline::addCounting(Stage stage) {
  std::vector<Step> &steps = program.onCount;
  steps.emplace_back(AssignStep{"tileRows", tileRowsText()});
  for (int turn = 0; turn < bins; ++turn) {
    int index = turn ? bins - turn : 0;
    Bin bin = binAt(index, stage);
    SD_ASSIGN(LaunchStep launch,
              build(index, stage, linkOf(index, bins), /*counts=*/true));
    launch.gridX = ceilDivText("rows", bin.rowsPerBlock());
    if (index)
      launch.gridX = minText(launch.gridX, countingBlocks(bin));
    launch.gridX += concat(" * ", bin.cluster());
    // A bin that joins never waits, so the operands must be ready before.
    launch.overlap &= index || bins <= 2;
    steps.emplace_back(launch);
  }
  SD_ASSIGN(steps.emplace_back(),
            buildOffsets(plan, prefix + "offsets", bins, stage == Stage::Stash,
                         design[0].overlap));
  addReceive(steps);
  return ok();
}

Status Pipeline::addWriting(Stage stage, const std::string &condition) {
  std::string earlier = "0";
  for (int index = bins - 1; index >= 0; --index) {
    Link link = bins == 1 ? Link::Follows : Link::Joins;
    SD_ASSIGN(LaunchStep launch, build(index, stage, link, /*counts=*/false));
    std::string rows = index ? Bin::name(index, "rows") : "rows";
    launch.gridX =
        concat(takesGiants(design[index])
                   ? minText(rows, "giants")
                   : ceilDivText(rows, binAt(index, stage).rowsPerBlock()),
               " * ", launch.cluster, " * ", condition);
    // Whichever bin is the first to have rows has no launch to join.
    if (launch.overlap && link == Link::Joins) {
      LaunchStep alone = launch;
      alone.overlap = false;
      alone.gridX += concat(" * (", earlier, " == 0)");
      program.onCall.emplace_back(alone);
      launch.gridX += concat(" * (", earlier, " > 0)");
    }
    program.onCall.emplace_back(launch);
    earlier += " + " + rows;
  }
  return ok();
}

Result<Program> Pipeline::buildFull(Stage last) {
  bool hasStash = last == Stage::Stash;
  addConstants();
  addWorkspace(program.onCount, last);
  SD_TRY(addSpread(program.onCount, last));
  SD_TRY(addMasks());
  SD_TRY(addCounting(hasStash ? Stage::Stash : Stage::Count));
  SD_TRY(addWriting(last, hasStash ? "spilled" : "1"));
  if (hasStash) {
    SD_ASSIGN(program.onCall.emplace_back(),
              buildCopy(plan, design[0].overlap));
  }
  return std::move(program);
}

Result<Program> Pipeline::buildValues() {
  std::vector<Step> &steps = program.onBind;
  addConstants();
  addWorkspace(steps, Stage::Values);
  SD_TRY(addSpread(steps, Stage::Values));
  SD_ASSIGN(steps.emplace_back(),
            buildListing(plan, prefix + "list_rows", bins));
  SD_ASSIGN(steps.emplace_back(), buildReport(plan, prefix + "report", bins));
  addReceive(steps);
  SD_TRY(addWriting(Stage::Values, "1"));
  return std::move(program);
}

static Stage lastStageOf(const Settings &settings, std::string_view op) {
  return op == kSpGEMMValues ? Stage::Values
         : settings.stash    ? Stage::Stash
                             : Stage::Fill;
}

Result<Program> BinFormat::generate(Plan &plan, const Design &design,
                                    const DeviceInfo &target,
                                    const char *prefix) const {
  Pipeline pipeline(plan, design, target, prefix);
  Stage last = lastStageOf(design[0], plan.op);
  return last == Stage::Values ? pipeline.buildValues()
                               : pipeline.buildFull(last);
}

int64_t BinFormat::sharedBytes(const Settings &s,
                               const Signature &signature) const {
  return Bin{s, signature.type, lastStageOf(s, signature.op)}.sharedBytes();
}

Status BinFormat::checkMode(const Design &design,
                            const Signature &signature) const {
  bool isKnown = signature.op == kSpGEMMValues;
  SD_TRY(require(!takesGiants(design.front()),
                 "the first bin takes no accumulator = global with a cluster"));
  for (const Settings &s : design) {
    if (isKnown &&
        (s.stash || s.readsMasks() || s.accumulator == Accumulator::Sort ||
         s.accumulator >= Accumulator::Global))
      return fail("spgemm-values takes no stash or block_cols, and no "
                  "accumulator = sort, global or masks");
    // The first bin can still pass a row on.
    if (!isKnown && &s != &design.front() &&
        s.accumulator == Accumulator::Hash && (!s.upto || s.upto > s.table))
      return fail("after the first bin, accumulator = hash needs an upto "
                  "within its table");
  }
  return ok();
}

Design BinFormat::genericDesign() {
  return {{.cut = 8,
           .block = 128,
           .upto = 256,
           .accumulator = Accumulator::Merge,
           .table = 16},
          {.team = kWarpSize,
           .block = 64,
           .unroll = 2,
           .accumulator = Accumulator::Bitmap,
           .wideSums = true,
           .table = 1024,
           .window = 1 << 15}};
}

Result<Program> BinFormat::generateSymbolic(Plan &plan,
                                            const DeviceInfo &target) {
  // No order of sums matters to a pattern, so a block shares a heavy row.
  Design symbolic = genericDesign();
  Settings &heavy = symbolic.back();
  heavy.split = Split::Entries;
  heavy.combine = Combine::Atomic;
  heavy.team = heavy.block = 128;
  heavy.table = 4096;
  heavy.window = 1 << 16;
  return Pipeline(plan, symbolic, target, "symbolic_")
      .buildFull(Stage::Columns);
}
