//===- Contract.cpp - What a written SpGEMM must do -----------------------===//
//
// A full product gets its patterns in device memory, anew in every call. To
// hash them on the host would take longer than the product, so a kernel makes a
// checksum of 62 bits. It finds accidents, not forgeries.
//
//===----------------------------------------------------------------------===//

#include "../Texts.h"
#include "Operator.h"

using namespace sparseditto;

/// Defines `mix` for the host, and its text for the device. It is SplitMix64's
/// finaliser, on a word with its place and the number of its array.
#define SD_ON_BOTH(...)                                                        \
  static __VA_ARGS__ static constexpr const char *kMix = #__VA_ARGS__;
SD_ON_BOTH(unsigned long long mix(int array, unsigned place, int word) {
  unsigned long long z = (unsigned long long)place << 32 | (unsigned)word;
  z += (array + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
})
#undef SD_ON_BOTH

static constexpr const char *kKernel = R"cuda(
typedef unsigned long long Sum;

__device__ Sum sumOf(int array, const int *words, unsigned count) {
  Sum sum = 0;
#pragma unroll 4
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x)
    sum += mix(array, i, words[i]);
  return sum;
}

// `state` is the sum and the blocks that have added to it. It ends as zeros.
extern "C" __global__ void __launch_bounds__(1024)
sd_check_patterns(int rows, int cols, int bRows, const int *aRowPtr,
                  const int *aColIdx, const int *bRowPtr, const int *bColIdx,
                  Sum *state, volatile long long *mailbox) {
  __shared__ Sum ofBlock;
  if (threadIdx.x == 0)
    ofBlock = 0;
  __syncthreads();
  Sum sum = sumOf(0, aRowPtr, rows + 1) + sumOf(1, aColIdx, aRowPtr[rows]) +
            sumOf(2, bRowPtr, bRows + 1) + sumOf(3, bColIdx, bRowPtr[bRows]);
  for (int distance = 16; distance; distance /= 2)
    sum += __shfl_xor_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0)
    atomicAdd(&ofBlock, sum);
  __syncthreads();
  if (threadIdx.x != 0)
    return;
  atomicAdd(state, ofBlock);
  __threadfence();
  if (atomicAdd(state + 1, 1ull) != gridDim.x - 1)
    return;
  __threadfence();
  state[1] = 0;
  *mailbox = (atomicExch(state, 0ull) + mix(4, 0, cols)) >> 2;
  __threadfence_system();
}
)cuda";

static int64_t checksumPatterns(const CsrPattern &a, const CsrPattern &b) {
  uint64_t sum = mix(4, 0, b.cols);
  int array = 0;
  for (const auto *words : {&a.rowPtr, &a.colIdx, &b.rowPtr, &b.colIdx}) {
    for (unsigned place = 0; int32_t word : *words)
      sum += mix(array, place++, word);
    ++array;
  }
  return int64_t(sum >> 2);
}

/// Makes the tuned program refuse operands with any other checksum.
static Status addPatternCheck(Plan &plan, int64_t checksum,
                              const DeviceInfo &target) {
  SD_ASSIGN(CompiledCuda code,
            compileCuda(concat("__device__ ", kMix, kKernel), target.sm));
  LaunchStep launch{.kernel = "sd_check_patterns",
                    .arguments = {"rows", "cols", "bRows", "aRowPtr", "aColIdx",
                                  "bRowPtr", "bColIdx", "sd.state", "mailbox"},
                    .gridX = concat(2 * target.multiprocessors),
                    .block = 1024};
  plan.kernels.push_back({launch.kernel, "", code.ptx, target.sm, code.binary});
  Program &program = plan.tuned;
  program.onBind.insert(program.onBind.end(),
                        {SizeStep{"sd.state", "16"}, ClearStep{"sd.state"}});
  program.onCount.insert(
      program.onCount.begin(),
      {launch, ReceiveStep{{"sd.patternChecksum"}},
       GuardStep{concat("sd.patternChecksum == ", checksum)}});
  // The runtime reads it when a guard refuses.
  if (llvm::none_of(llvm::concat<Step>(program.onBind, program.onCount),
                    [](const Step &step) {
                      const auto *assignment = std::get_if<AssignStep>(&step);
                      return assignment && assignment->scalar == "needed";
                    }))
    program.onCount.insert(program.onCount.begin(), AssignStep{"needed", "0"});
  return ok();
}

/// The names of the patterns, and then `more`.
static std::vector<llvm::StringRef>
withPatterns(std::vector<llvm::StringRef> more) {
  more.insert(more.begin(),
              {"rows", "cols", "bRows", "bEntries", "aRowPtr", "aColIdx",
               "bRowPtr", "bColIdx", "cRowPtr", "workspace"});
  return more;
}

namespace {

struct FullContract final : Contract {
  FullContract() {
    sections = {{"bind", &Program::onBind, {}, true, /*mayLaunch=*/false},
                {"count", &Program::onCount,
                 withPatterns({"aValues", "bValues", "mailbox"}), true},
                {"call", &Program::onCall, {"cColIdx", "cValues"}}};
    counted = "entries";
    text = operatorText("SpGEMM/contract.md");
    example = operatorText("SpGEMM/example.cu");
  }

  std::string stamp(const Patterns &patterns) const override {
    return concat(checksumPatterns(*patterns.matrix, *patterns.rhs));
  }

  Status bind(Plan &plan, const std::string &stamp,
              const DeviceInfo &target) const override {
    int64_t checksum;
    if (llvm::StringRef(stamp).getAsInteger(10, checksum) || checksum < 0)
      return fail("'", stamp, "' is not the checksum of two patterns");
    return addPatternCheck(plan, checksum, target);
  }
};

struct ValuesContract final : Contract {
  ValuesContract() {
    sections = {
        {"bind", &Program::onBind, withPatterns({"cColIdx", "mailbox"}), true},
        {"call", &Program::onCall, {"aValues", "bValues", "cValues"}}};
    packers = {"pairs", "places", "panels", "patches"};
    text = operatorText("SpGEMM/contract-values.md");
    example = operatorText("SpGEMM/example-values.cu");
  }
};

} // namespace

const Contract *SpGEMMOperator::contract() const {
  static const FullContract full;
  static const ValuesContract values;
  return isFull ? static_cast<const Contract *>(&full) : &values;
}
