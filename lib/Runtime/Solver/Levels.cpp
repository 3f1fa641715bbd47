//===- Levels.cpp - Analysing a triangle on the GPU -----------------------===//

#include "Levels.h"
#include "../Packers/Packer.h"
#include "sparseditto/Support/OutOfMemory.h"

using namespace sparseditto;

/// Returns after the work that `body` has enqueued, also if that fails, so that
/// pooled memory may then be freed.
static Status finishing(Device &device, Stream stream, const auto &body) {
  Status status = catchOutOfMemory(body);
  SD_TRY(device.synchronize(stream));
  return status;
}

Result<std::array<int32_t, LevelWords>>
Levels::readWords(Stream stream, const char *flaw) const {
  std::array<int32_t, LevelWords> read;
  SD_TRY(loaded->device.download(read.data(), words.address(), sizeof(read),
                                 stream));
  if (read[BadDiagonal])
    return Solver::badDiagonal(rows - read[BadDiagonal], flaw);
  return read;
}

Status Levels::analyze(PrecompiledKernels &kernels, KernelCalls &calls,
                       int64_t entries) {
  Device &device = kernels.device;
  SD_ASSIGN(words, calls.allocate("words", int64_t(4) * LevelWords));
  for (auto [name, buffer] : {std::pair("levels", &levels),
                              {"positions", &positions},
                              {"lengths", &lengths},
                              {"lengthsInOrder", &lengthsInOrder},
                              {"diagonalPlaces", &diagonalPlaces}}) {
    SD_ASSIGN(*buffer, calls.allocate(name, 4 * rows));
  }
  SD_ASSIGN(diagonal, calls.allocate("diagonal", rows * sizeOf(type)));
  SD_TRY(device.fill(words.address(), 0, LevelWords, calls.stream));
  SD_TRY(device.fill(levels.address(), 0, rows, calls.stream));
  // With more threads, those that poll hold up those that could go on.
  int64_t laneBits = std::min<int64_t>(
              5, std::bit_width(uint64_t(entries / rows / 4))),
          most = int64_t(1024) * device.info().multiprocessors;
  SD_TRY(calls.run("find_levels", std::min(rows << laneBits, most),
                   {{"laneBits", laneBits}}));
  SD_ASSIGN(auto found, readWords(calls.stream, "missing"));
  depth = found[Depth];
  offDiagonalEntries = found[OffDiagonalEntries];

  // The transpose of one row that lists the levels has them in order.
  CsrArrays list{1, depth + 1, rows, words.address(), levels.address(),
                 0, type};
  SD_ASSIGN(sorted, ladder::Transpose::create(kernels, list, calls.stream,
                                              /*hasValues=*/false));
  return calls.run("rank_rows", rows, {{"order", order()}});
}

Result<Levels> Levels::find(PrecompiledKernels &kernels, const CsrArrays &given,
                            const Triangle &triangle, int group,
                            Stream stream) {
  Levels self;
  self.rows = given.rows;
  self.type = given.type;
  SD_ASSIGN(self.loaded, kernels.find({Role::FindLevels, given.type}));
  if (triangle.isTransposed) {
    SD_ASSIGN(self.transpose, ladder::Transpose::create(kernels, given, stream,
                                                        /*hasValues=*/false));
  }
  const CsrArrays &own = self.transpose ? self.transpose->arrays : given;
  self.names = {
      {"rows", own.rows},
      {"group", group},
      {"rowPtr", own.rowPtr},
      {"colIdx", own.colIdx},
      {"isUpper", triangle.isUpper != triangle.isTransposed},
      {"hasUnitDiagonal", triangle.hasUnitDiagonal},
      {"isTransposed", triangle.isTransposed},
      {"numbers", self.transpose ? self.transpose->sourceOfEach() : 0}};
  KernelCalls calls = self.callsOn(stream);
  SD_TRY(finishing(kernels.device, stream,
                   [&] { return self.analyze(kernels, calls, own.entries); }));
  self.names = calls.names;
  return self;
}

Result<LevelSlices> Levels::slice(int64_t run, Stream stream) const {
  Device &device = loaded->device;
  LevelSlices slices{run};
  KernelCalls calls = callsOn(stream);
  DeviceBuffer cells, table;
  SD_TRY(finishing(device, stream, [&]() -> Status {
    int64_t batches = ceilDiv(rows, kRowsPerBatch);
    SD_ASSIGN(cells, calls.allocate("cells", 4 * rows));
    SD_ASSIGN(table, calls.allocate("table", 4 * (batches + 1)));
    DeviceAddress total = table.address() + 4 * batches;
    SD_TRY(
        calls.run("place_rows", batches,
                  {{"run", run}, {"tableWidth", batches}, {"totals", total}}));
    SD_TRY(calls.run("scan_table", 1));
    SD_TRY(device.download(&slices.count, total, 4, stream));
    int64_t places = 32 * run * slices.count;
    if (places > kMaxExtent)
      return fail("the triangle takes more than ", kMaxExtent, " places");
    SD_ASSIGN(slices.records, calls.allocate("records", 16 * slices.count));
    SD_ASSIGN(slices.indices, calls.allocate("indices", 4 * places));
    SD_ASSIGN(slices.sources, calls.allocate("sources", 4 * places));
    SD_ASSIGN(slices.values, device.allocatePooled(places * sizeOf(type)));
    SD_TRY(device.fill(slices.records.address(), 0, 4 * slices.count, stream));
    for (const DeviceBuffer *own : {&slices.indices, &slices.sources})
      SD_TRY(device.fill(own->address(), ~0U, places, stream));
    return calls.run("fill_slices", 32 * rows);
  }));
  return slices;
}

Status Levels::setDiagonal(DeviceAddress values, Stream stream) const {
  SD_TRY(loaded->device.fill(words.address() + size_t(4) * BadDiagonal, 0, 1,
                             stream));
  return callsOn(stream).run("set_diagonal", rows, {{"given", values}});
}

Status Levels::setValues(const LevelSlices &slices, DeviceAddress values,
                         Stream stream) const {
  int64_t places = 32 * slices.run * slices.count;
  return KernelCalls{*loaded, stream}.run(
      "set_values", places,
      {{"count", places},
       {"given", values},
       {"sources", slices.sources.address()},
       {"values", slices.values.address()}});
}

Status Levels::checkDiagonal(Stream stream) const {
  SD_TRY(readWords(stream, "zero"));
  return ok();
}

int64_t Levels::deviceBytes() const {
  return 5 * levels.size() + diagonal.size() + sorted->deviceBytes() +
         (transpose ? transpose->deviceBytes() : 0);
}
