//===- Monitor.cpp - A GPU's clocks and energy, through NVML --------------===//

#include "Monitor.h"

#include "sparseditto/Runtime/CudaDriver.h"

#include "llvm/ADT/StringExtras.h"

#include <cstdlib>

using namespace sparseditto;

/// NVML numbers GPUs otherwise than CUDA does, and ignores
/// CUDA_VISIBLE_DEVICES.
static Result<std::string> uuidOfFirstGpu() {
  SD_ASSIGN(cuda::Driver driver, cuda::openDriver());
  int device = 0;
  uint8_t bytes[16] = {};
  if (driver.deviceGet(&device, 0) || driver.deviceUuid(&bytes, device))
    return fail("the driver does not tell the GPU's UUID");
  std::string text = llvm::toHex(bytes, /*LowerCase=*/true);
  for (size_t at : {20, 16, 12, 8})
    text.insert(at, "-");
  return "GPU-" + text;
}

Result<std::unique_ptr<Monitor>> Monitor::open() {
  const char *chosen = std::getenv("SPARSEDITTO_NVML");
  if (chosen && !*chosen)
    return fail("NVML is off: SPARSEDITTO_NVML is empty");
  SD_ASSIGN(std::string uuid, uuidOfFirstGpu());
  return open(chosen ? chosen : "libnvidia-ml.so.1", uuid);
}

Result<std::unique_ptr<Monitor>> Monitor::open(const std::string &library,
                                               const std::string &uuid) {
  SD_ASSIGN(SharedLibrary opened, SharedLibrary::open({library}));
  std::unique_ptr<Monitor> self(new Monitor(std::move(opened)));
  SD_TRY(self->library.checkComplete());
  if (int code = self->init())
    return fail("NVML does not start: status ", code);
  if (int code = self->find(uuid.c_str(), &self->gpu))
    return fail("NVML does not find ", uuid, ": status ", code);
  return self;
}

/// Being idle and the clocks that a user has asked for are no throttling.
static std::string describeReasons(unsigned long long bits) {
  std::vector<std::string> names;
  for (auto [mask, name] : {std::pair(0x84U, "power"),
                            {0x60U, "heat"},
                            {0x08U, "slowdown"},
                            {0x10U, "sync"}})
    if (bits & mask)
      names.emplace_back(name);
  return llvm::join(names, ",");
}

std::optional<Clocks> Monitor::readClocks(bool mayBeOld) {
  constexpr double kShareOfTime = 0.01;
  double start = age.seconds();
  if (mayBeOld && start < keptUntil)
    return last;
  unsigned sm = 0, memory = 0;
  unsigned long long bits = 0;
  last.reset();
  if (!clock(gpu, kSm, &sm) && !clock(gpu, kMemory, &memory))
    last = {int(sm), int(memory),
            reasons(gpu, &bits) ? "unknown" : describeReasons(bits)};
  keptUntil = start + (age.seconds() - start) / kShareOfTime;
  return last;
}

Result<double> Monitor::readJoules() const {
  unsigned long long millijoules = 0;
  if (int code = energy(gpu, &millijoules))
    return fail("NVML does not count this GPU's energy: status ", code);
  return 1e-3 * double(millijoules);
}
