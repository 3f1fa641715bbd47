//===- RunState.cpp - What a program has on its device --------------------===//

#include "RunState.h"
#include "sparseditto/Runtime/Compiled/EntryPoints.h"

#include <cstdlib>

using namespace sparseditto;

namespace {
struct Process {
  std::recursive_mutex mutex;
  std::optional<RunState> state;
};
} // namespace

/// Never destroyed: at exit the CUDA driver may be gone before it.
static Process &process() {
  static auto *only = new Process;
  return *only;
}

void sparseditto::stopProgram(std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "sparseditto: error: %.*s\n", int(message.size()),
               message.data());
  std::exit(1);
}

Result<PackedMatrix *> RunState::matrixOf(int64_t handle) {
  auto found = matrices.find(handle);
  if (found == matrices.end())
    return fail("a packed matrix is used after its release");
  return &found->second;
}

Result<PrecompiledKernels *> RunState::kernelsFor(const Plan &plan) {
  if (!plan.tuned.onCall.empty())
    return nullptr;
  return builtInKernels();
}

Result<PrecompiledKernels *> RunState::builtInKernels() {
  if (!kernels) {
    SD_ASSIGN(kernels, PrecompiledKernels::beside(device, precompiledPlans()));
  }
  return kernels.get();
}

static thread_local bool followsCaller = false;

Status RunState::followCaller() {
  if (caller && !followsCaller)
    SD_TRY(device.synchronize(Stream()));
  followsCaller = true;
  return ok();
}

Status RunState::wait() {
  followsCaller = false;
  return caller ? queue.finish() : queue.flush();
}

void RunState::reportCopies() const {
  const DeviceCopies::Totals &totals = copies.totals();
  if (!totals.copies)
    return;
  std::string counts =
      concat(totals.copies, " copies of ", totals.bytes, " bytes in all");
  if (device.info().emulated)
    std::fprintf(
        stderr,
        "sparseditto: host operands took %s; the emulator times nothing\n",
        counts.c_str());
  else
    std::fprintf(
        stderr,
        "sparseditto: host operands took %s: %.1f us, beside %.1f us "
        "for the kernels of %s\n",
        counts.c_str(), totals.seconds * 1e6, queue.seconds() * 1e6,
        concat(products, products == 1 ? " product" : " products").c_str());
}

LockedState::LockedState() : lock(process().mutex) {}

Status LockedState::enter() {
  std::optional<RunState> &only = process().state;
  if (!only) {
    SD_ASSIGN(std::shared_ptr<CallerDevice> caller, openCallersCudaDevice());
    if (isTracing())
      std::atexit([] {
        if (const std::optional<RunState> &last = process().state)
          last->reportCopies();
      });
    only.emplace(caller->device()).caller = caller;
  }
  state = &*only;
  return state->caller ? context.enter(*state->caller) : ok();
}

ProgramDevice::ProgramDevice(Device &device) {
  std::scoped_lock lock(process().mutex);
  process().state.emplace(device);
}

ProgramDevice::~ProgramDevice() {
  std::scoped_lock lock(process().mutex);
  process().state->reportCopies();
  process().state.reset();
}

Status ProgramDevice::enqueue(std::span<const int64_t> key, Work work) {
  LockedState state;
  SD_TRY(state.enter());
  return state->queue.add(key, std::move(work));
}
