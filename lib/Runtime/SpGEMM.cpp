//===- SpGEMM.cpp - C = A B for sparse A and B ----------------------------===//

#include "sparseditto/Runtime/SpGEMM.h"
#include "Packers/SpGEMMPacker.h"

#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Runtime/Choice.h"
#include "sparseditto/Runtime/PatternHash.h"
#include "sparseditto/Runtime/Precompiled.h"
#include "sparseditto/Support/Memory.h"
#include "sparseditto/Support/Stopwatch.h"

using namespace sparseditto;

static constexpr std::string_view kRefusal = "the result has ";

bool sparseditto::isTooLarge(const Failure &failure) {
  return failure.message.starts_with(kRefusal);
}

static Failure refuseResult(int64_t entries, bool isExact,
                            const std::string &why) {
  return fail(kRefusal, isExact ? "" : "at least ", entries, " entries", why);
}

Status sparseditto::checkResultFits(Device &device, int64_t rows,
                                    int64_t entries, ElementType type,
                                    bool isExact) {
  SD_ASSIGN(int64_t available, device.freeBytes());
  // Divided, since the bytes of 2^62 entries would overflow.
  if (entries <= (available - 8 * (rows + 1)) / (4 + sizeOf(type)))
    return ok();
  return refuseResult(
      entries, isExact,
      concat(" and takes ",
             entries / 1000 * (4 + sizeOf(type)) / 1000 + rows / 125'000,
             " MB, but the device has ", available / 1'000'000, " MB free"));
}

/// The names that the programs of an SpGEMM are given, with those of the
/// operands set.
template <typename Set>
static void describe(const DeviceCsr &a, const DeviceCsr &b,
                     DeviceAddress rowPtr, int64_t workspace, const Set &set) {
  set("rows", a.rows);
  set("cols", b.cols);
  set("bRows", b.rows);
  set("bEntries", b.entries);
  set("aRowPtr", a.rowPtr);
  set("aColIdx", a.colIdx);
  set("aValues", a.values);
  set("bRowPtr", b.rowPtr);
  set("bColIdx", b.colIdx);
  set("bValues", b.values);
  set("cRowPtr", rowPtr);
  set("workspace", workspace);
}

static Instance::Inputs inputsOf(const SpGEMMPattern &pattern,
                                 int64_t workspace) {
  Instance::Inputs inputs = {{"cColIdx", pattern.colIdx.address()},
                             {"cValues", 0}};
  describe(
      pattern.a, pattern.b, pattern.rowPtr.address(), workspace,
      [&](const char *name, auto value) { inputs[name] = int64_t(value); });
  return inputs;
}

static Status checkPlain(const Plan &plan) {
  return plan.dense.isPlain()
             ? ok()
             : fail(plan.op, " takes f32 or f64, and has no epilogue");
}

Result<SpGEMM> SpGEMM::load(Device &device, const Plan &plan,
                            PrecompiledKernels *kernels) {
  SD_TRY(checkPlain(plan));
  if (kernels) {
    SpGEMM self = precompiled(*kernels, plan.type);
    self.maxWorkspace = plan.maxWorkspace;
    return self;
  }
  if (!plan.pattern.empty())
    return fail("a plan for ", plan.op,
                " cannot be bound by a hash: it sees no pattern on the host");
  Result<SpGEMM> self = load(device, plan, plan.tuned, plan.generic);
  if (self || plan.source.empty() || !plan.generic)
    return self;
  SD_ASSIGN(SpGEMM generic, load(device, plan, *plan.generic, std::nullopt));
  generic.standingReason = self.message();
  return generic;
}

Result<SpGEMM> SpGEMM::load(Device &device, const Plan &plan,
                            const Program &first,
                            const std::optional<Program> &second) {
  auto instantiate = [&](const Program &program) {
    return Instance::create(device, plan, program,
                            std::make_shared<PackedPattern>(), inputNames());
  };
  SpGEMM self;
  self.maxWorkspace = plan.maxWorkspace;
  SD_ASSIGN(self.tuned, instantiate(first));
  if (second) {
    SD_ASSIGN(self.generic, instantiate(*second));
  }
  return self;
}

Instance::Inputs SpGEMM::inputNames() { return inputsOf({}, 0); }

SpGEMM SpGEMM::precompiled(PrecompiledKernels &kernels, ElementType type,
                           std::optional<int> design) {
  SpGEMM self;
  self.kernels = &kernels;
  self.type = type;
  self.fixedDesign = design;
  return self;
}

Result<std::shared_ptr<Instance>> SpGEMM::borrow(int number) const {
  SD_ASSIGN(LoadedPlan *const plan,
            kernels->find({Role::MultiplySparse, type, number}));
  return plan->borrow();
}

Status SpGEMM::choose(const DeviceCsr &a, const DeviceCsr &b, Stream stream) {
  // Operands of the same sizes are most likely of the same kind.
  std::array own{a.rows, a.entries, b.rows, b.cols, b.entries};
  if (own == chosenFor && design >= 0)
    return ok();
  const DeviceInfo &info = kernels->device.info();
  std::optional<int> chosen =
      fixedDesign ? fixedDesign : chooseSparse(a, b, std::nullopt, info);
  if (!chosen) {
    SD_ASSIGN(RowSample sample, sampleProduct(*kernels, a, b, stream));
    chosen = chooseSparse(a, b, sample, info);
  }
  chosenFor = own;
  int wanted = chosen.value_or(0);
  if (wanted == design)
    return ok();
  if (tuned)
    SD_TRY(kernels->device.synchronize(stream));
  design = -1;
  described = nullptr;
  tuned = generic = nullptr;
  idleBytes = 0;
  SD_ASSIGN(tuned, borrow(wanted));
  design = wanted;
  return ok();
}

Status SpGEMM::chooseFallback(int wanted, Stream stream) {
  if (generic && wanted == fallback)
    return ok();
  if (generic)
    SD_TRY(kernels->device.synchronize(stream));
  generic = nullptr;
  fallback = wanted;
  if (wanted != design) {
    SD_ASSIGN(generic, borrow(wanted));
  }
  return ok();
}

int64_t SpGEMM::workspaceBytes() const {
  return tuned->workspaceBytes() + (generic ? generic->workspaceBytes() : 0);
}

Status SpGEMM::scrubWorkspace(Stream stream) {
  current = nullptr;
  return tuned->scrubCountBuffers(stream);
}

Result<int64_t> SpGEMM::count(const DeviceCsr &a, const DeviceCsr &b,
                              DeviceAddress rowPtr, Stream stream) {
  current = nullptr;
  reason = standingReason;
  SD_TRY(checkSpGEMMShapes({.cols = int32_t(a.cols), .rowPtr = {}},
                           {.rows = int32_t(b.rows), .rowPtr = {}}));
  if (rowPtr % 8)
    return fail("the result's row pointers are not aligned to 8 bytes");
  if (kernels)
    SD_TRY(choose(a, b, stream));
  // Buffers of two sizes might exceed the limit together.
  if (std::array own{a.rows, b.rows, b.entries};
      std::exchange(sizes, own) != own)
    SD_TRY(tuned->releaseCountBuffers(stream));
  int64_t limit = maxWorkspace ? maxWorkspace : kDefaultWorkspace + 4 * a.rows;
  auto attempt = [&](Instance &own, Instance *other) -> Result<int64_t> {
    bool isNew = std::exchange(described, &own) != &own;
    if (isNew && other) {
      SD_TRY(other->releaseCountBuffers(stream));
      idleBytes = other->workspaceBytes();
    }
    size_t next = 0;
    describe(a, b, rowPtr, limit - idleBytes,
             [&](const char *name, auto value) {
               if (std::exchange(inputs.at(next++), int64_t(value)) !=
                       int64_t(value) ||
                   isNew)
                 own.set(name, int64_t(value));
             });
    SD_TRY(own.count(stream));
    current = &own;
    return own.lookUp("entries");
  };
  Instance *last = tuned.get();
  Result<int64_t> entries = attempt(*last, generic.get());
  if (!entries && last->hasRefused() && kernels)
    SD_TRY(chooseFallback(sparseFallback(a.rows, limit), stream));
  if (!entries && last->hasRefused() && generic) {
    reason = entries.message();
    entries = attempt(*(last = generic.get()), tuned.get());
  }
  if (entries || !last->hasRefused())
    return entries;
  SD_ASSIGN(int64_t needed, last->lookUp("needed"));
  SD_ASSIGN(int64_t granted, last->lookUp("workspace"));
  if (needed <= granted)
    return entries;
  return fail("a workspace of ", limit, " bytes is too small: a product with ",
              a.rows, " rows needs ", needed + limit - granted);
}

Status SpGEMM::fill(DeviceAddress colIdx, DeviceAddress values, Stream stream) {
  if (!current)
    return fail("no product has been counted");
  current->set("cColIdx", int64_t(colIdx));
  current->set("cValues", int64_t(values));
  return current->call(stream);
}

Result<DeviceCsr> sparseditto::uploadPattern(Device &device,
                                             const CsrPattern &pattern,
                                             std::vector<DeviceBuffer> &owner) {
  DeviceCsr csr{pattern.rows, pattern.cols, pattern.entries()};
  SD_ASSIGN(owner.emplace_back(), device.copyToDevice(pattern.rowPtr));
  csr.rowPtr = owner.back().address();
  SD_ASSIGN(owner.emplace_back(), device.copyToDevice(pattern.colIdx));
  csr.colIdx = owner.back().address();
  return csr;
}

/// The operands' patterns, and room for the result's row pointers.
static Result<SpGEMMPattern> prepare(Device &device, ElementType type,
                                     const CsrPattern &a, const CsrPattern &b) {
  SD_TRY(checkSpGEMMShapes(a, b));
  SD_TRY(checkResultFits(device, a.rows, leastSpGEMMEntries(a, b), type,
                         /*isExact=*/false));
  SpGEMMPattern pattern;
  SD_ASSIGN(pattern.a, uploadPattern(device, a, pattern.operands));
  SD_ASSIGN(pattern.b, uploadPattern(device, b, pattern.operands));
  SD_ASSIGN(pattern.rowPtr, device.allocate(8 * (int64_t(a.rows) + 1)));
  return pattern;
}

static Status countEntries(Device &device, ElementType type, SpGEMM &product,
                           SpGEMMPattern &pattern) {
  SD_ASSIGN(pattern.entries,
            product.count(pattern.a, pattern.b, pattern.rowPtr.address(),
                          device.stream()));
  return checkResultFits(device, pattern.a.rows, pattern.entries, type);
}

Result<std::shared_ptr<const SpGEMMPattern>>
SpGEMMPattern::compute(Device &device, const Plan &plan, const CsrPattern &a,
                       const CsrPattern &b) {
  if (!plan.symbolic)
    return fail("the plan has no symbolic program");
  SD_ASSIGN(SpGEMMPattern self, prepare(device, plan.type, a, b));
  SD_ASSIGN(SpGEMM product,
            SpGEMM::load(device, plan, *plan.symbolic, std::nullopt));
  SD_TRY(countEntries(device, plan.type, product, self));
  SD_ASSIGN(self.colIdx, device.allocate(4 * self.entries));
  SD_TRY(product.fill(self.colIdx.address(), 0, device.stream()));
  SD_TRY(device.synchronize(device.stream()));
  return std::make_shared<const SpGEMMPattern>(std::move(self));
}

static Result<std::shared_ptr<const PackedPattern>>
packSpGEMM(Device &device, const CsrPattern &a, const CsrPattern &b,
           const std::vector<PackerCall> &calls, int64_t limit,
           SpGEMMPackings &packings) {
  if (calls.empty())
    return std::make_shared<const PackedPattern>();
  static const std::map<std::string, Status (*)(SpGEMMPacker &)> packers = {
      {"pairs", packPairs},
      {"places", packPlaces},
      {"panels", packPanels},
      {"patches", packPatches}};
  if (calls.size() > 1 || !packers.contains(calls[0].packer))
    return fail("the plan needs a packer that SpGEMM does not have");
  if (!packings.contains(calls)) {
    Stopwatch stopwatch;
    auto packed = std::make_shared<PackedPattern>();
    SpGEMMPacker packer{{device, calls[0], *packed}, a, b, limit};
    SD_TRY(packer.checkParameterNames());
    SD_TRY(packers.at(calls[0].packer)(packer));
    packed->seconds = stopwatch.seconds();
    packings[calls] = std::move(packed);
  }
  return packings[calls];
}

Result<BoundSpGEMM> BoundSpGEMM::bind(
    Device &device, const Plan &plan, const CsrPattern &a, const CsrPattern &b,
    std::shared_ptr<const SpGEMMPattern> pattern, SpGEMMPackings *packings) {
  SD_TRY(checkPlain(plan));
  if (!pattern) {
    SD_ASSIGN(pattern, SpGEMMPattern::compute(device, plan, a, b));
  }
  int64_t limit =
      boundWorkspace(plan.maxWorkspace, a.rows, pattern->entries, plan.type);
  auto instantiate =
      [&](const Program &program) -> Result<std::unique_ptr<Instance>> {
    SpGEMMPackings own;
    SD_ASSIGN(auto packed, packSpGEMM(device, a, b, program.packers, limit,
                                      packings ? *packings : own));
    return Instance::create(device, plan, program, std::move(packed),
                            inputsOf(*pattern, limit));
  };
  BoundSpGEMM self;
  Status isOwn = checkPatterns(plan, a, &b);
  auto instance = isOwn ? instantiate(plan.tuned) : isOwn.failure();
  if (!instance && plan.generic) {
    self.reason = instance.message();
    instance = instantiate(*plan.generic);
  }
  SD_ASSIGN(self.instance, std::move(instance));
  self.shared = std::move(pattern);
  return self;
}

Status BoundSpGEMM::multiply(DeviceAddress aValues, DeviceAddress bValues,
                             DeviceAddress cValues, Stream stream) {
  if (shared->entries && (cValues == aValues || cValues == bValues))
    return fail("an operand and the result are the same memory");
  instance->set("aValues", int64_t(aValues));
  instance->set("bValues", int64_t(bValues));
  instance->set("cValues", int64_t(cValues));
  return instance->call(stream);
}

static Status checkHostHolds(int64_t entries, bool isExact) {
  if (entries <= kMaxExtent)
    return ok();
  return refuseResult(
      entries, isExact,
      concat(", and a matrix in host memory holds at most ", kMaxExtent));
}

static Result<HostSpGEMM> download(Device &device, const SpGEMMPattern &pattern,
                                   const DeviceBuffer &values,
                                   const std::string &fallbackReason) {
  SD_TRY(
      checkMemory(12 * pattern.a.rows + pattern.colIdx.size() + values.size(),
                  concat("a result of ", pattern.entries, " entries")));
  std::vector<int64_t> rowPtr(pattern.a.rows + 1);
  HostSpGEMM c = {{int32_t(pattern.a.rows), int32_t(pattern.b.cols)},
                  std::string(values.size(), 0),
                  fallbackReason};
  c.pattern.colIdx.resize(pattern.entries);
  SD_TRY(device.copyToHost(rowPtr.data(), pattern.rowPtr));
  SD_TRY(device.copyToHost(c.pattern.colIdx.data(), pattern.colIdx));
  SD_TRY(device.copyToHost(c.values.data(), values));
  c.pattern.rowPtr.assign(rowPtr.begin(), rowPtr.end());
  return c;
}

Result<HostSpGEMM> sparseditto::multiplyOnHost(
    Device &device, const Plan &plan, const CsrPattern &a, const void *aValues,
    const CsrPattern &b, const void *bValues, PrecompiledKernels *kernels) {
  SD_TRY(checkSpGEMMShapes(a, b));
  SD_TRY(checkHostHolds(leastSpGEMMEntries(a, b), /*isExact=*/false));
  int64_t size = sizeOf(plan.type);
  SD_ASSIGN(DeviceBuffer ofA, device.copyToDevice(aValues, a.entries() * size));
  SD_ASSIGN(DeviceBuffer ofB, device.copyToDevice(bValues, b.entries() * size));
  if (plan.symbolic) {
    SD_ASSIGN(BoundSpGEMM bound, BoundSpGEMM::bind(device, plan, a, b));
    SD_TRY(checkHostHolds(bound.pattern().entries, /*isExact=*/true));
    SD_ASSIGN(DeviceBuffer ofC,
              device.allocate(bound.pattern().entries * size));
    SD_TRY(bound.multiply(ofA.address(), ofB.address(), ofC.address(),
                          device.stream()));
    return download(device, bound.pattern(), ofC, bound.fallbackReason());
  }
  SD_ASSIGN(SpGEMM product, SpGEMM::load(device, plan, kernels));
  SD_ASSIGN(SpGEMMPattern pattern, prepare(device, plan.type, a, b));
  pattern.a.values = ofA.address();
  pattern.b.values = ofB.address();
  SD_TRY(countEntries(device, plan.type, product, pattern));
  SD_TRY(checkHostHolds(pattern.entries, /*isExact=*/true));
  SD_ASSIGN(pattern.colIdx, device.allocate(4 * pattern.entries));
  SD_ASSIGN(DeviceBuffer ofC, device.allocate(pattern.entries * size));
  SD_TRY(
      product.fill(pattern.colIdx.address(), ofC.address(), device.stream()));
  return download(device, pattern, ofC, product.fallbackReason());
}
