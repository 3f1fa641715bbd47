//===- EmulatorTest.cpp - The emulator shows a kernel's mistakes ----------===//
//
// Each mistake is paired with the nearest right kernel, which must run.
//
//===----------------------------------------------------------------------===//

#include "TestSupport.h"

#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Emulator/Emulator.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

namespace {

constexpr int kBlock = 64, kElements = 32 * kBlock;
using Body = llvm::function_ref<void(KernelBuilder &)>;

class Emulator : public testing::Test {
protected:
  void SetUp() override { open(0); }

  void open(uint64_t scheduleSeed) {
    memory = {};
    device = createEmulator(scheduleSeed);
    ASSERT_ASSIGN(memory, device->allocate(kElements * sizeof(float)));
    names["data"] = int64_t(memory.address());
  }

  /// The kernel may use the buffer "data" and the scalar "n".
  Status run(Body body, int64_t n = 0, LaunchShape shape = {}) {
    Plan plan;
    KernelBuilder k("test", kBlock, ElementType::F32);
    body(k);
    SD_ASSIGN(LaunchStep launch, k.finish(plan));
    SD_ASSIGN(auto kernel, device->load(plan.kernels.front()));
    names["n"] = n;
    std::vector<void *> arguments;
    for (const std::string &name : launch.arguments)
      arguments.push_back(&names.at(name));
    shape.block = kBlock;
    return kernel->launch(shape, arguments, device->stream());
  }

  std::vector<float> data() {
    std::vector<float> values(kElements);
    EXPECT_TRUE(succeeds(device->download(values.data(), memory.address(),
                                          memory.size(), device->stream())));
    return values;
  }

  std::unique_ptr<Device> device;
  DeviceBuffer memory;
  std::map<std::string, int64_t> names;
};

void loadAtN(KernelBuilder &k) { (k.reals("data") + k.wideScalar("n")).load(); }
void storeAtN(KernelBuilder &k) {
  (k.reals("data") + k.wideScalar("n")).store(k.real(1));
}
void addAtN(KernelBuilder &k) {
  (k.reals("data") + k.wideScalar("n")).addAtomically(k.real(1));
}

TEST_F(Emulator, CatchesAccessesOutOfBounds) {
  // A neighbour that a stray access would reach in ordinary memory.
  ASSERT_ASSIGN(DeviceBuffer next, device->allocate(1 << 20));
  for (auto *access : {loadAtN, storeAtN, addAtN}) {
    ASSERT_OK(run(access, kElements - 1));
    EXPECT_TRUE(failsWith(run(access, kElements),
                          "offset 8192 in 8192 bytes of global memory"));
    EXPECT_TRUE(failsWith(run(access, -1), "offset -4 in 8192 bytes"));
  }
  EXPECT_TRUE(failsWith(device->fill(memory.address(), 0, kElements + 1, {}),
                        "out of bounds"));
}

TEST_F(Emulator, NamesTheThreadThatLeavesSharedMemory) {
  auto body = [](KernelBuilder &k) {
    (k.sharedReals() + k.threadId()).store(k.real(1));
  };
  ASSERT_OK(run(body, 0, {.sharedBytes = 4 * kBlock}));
  EXPECT_TRUE(failsWith(run(body, 0, {.sharedBytes = 4 * kBlock - 4}),
                        "thread 63: an access of 4 bytes is out of bounds: "
                        "offset 252 in 252 bytes of shared memory"));
}

TEST_F(Emulator, IgnoresTheAddressOfAnInactiveLoad) {
  auto body = [](KernelBuilder &k) {
    (k.reals("data") + kElements).load({.active = k.scalar("n") != 0});
  };
  ASSERT_OK(run(body, 0));
  EXPECT_TRUE(failsWith(run(body, 1), "out of bounds"));
}

TEST_F(Emulator, CatchesMisalignedVectors) {
  auto body = [](KernelBuilder &k) {
    (k.reals("data") + k.scalar("n")).loadMany(4);
  };
  ASSERT_OK(run(body, 4));
  EXPECT_TRUE(failsWith(run(body, 2), "not aligned"));
}

TEST_F(Emulator, CatchesUseAfterRelease) {
  ASSERT_OK(run(loadAtN));
  memory = {};
  ASSERT_ASSIGN(memory, device->allocate(kElements * sizeof(float)));
  EXPECT_TRUE(failsWith(run(loadAtN), "not in device memory"));
}

TEST_F(Emulator, CatchesDivergence) {
  // The first n threads meet.
  auto meeting = [&](Body meet, int64_t n) {
    return run(
        [&](KernelBuilder &k) {
          k.when(k.threadId() < k.scalar("n"), [&] { meet(k); });
        },
        n);
  };
  auto shuffle = [](KernelBuilder &k) {
    k.shuffle(KernelBuilder::Shuffle::Xor, k.lane(), 1);
  };
  auto ballot = [](KernelBuilder &k) { k.ballot(k.lane() == 0); };
  auto barrier = [](KernelBuilder &k) { k.barrier(); };
  ASSERT_OK(meeting(shuffle, 32));
  ASSERT_OK(meeting(ballot, 32));
  ASSERT_OK(meeting(barrier, kBlock));
  for (Body meet : {Body(shuffle), Body(ballot), Body(barrier)})
    EXPECT_TRUE(failsWith(meeting(meet, 48), "its warp diverges"));
  EXPECT_TRUE(failsWith(meeting(barrier, 32), "only some of its warps"));
}

TEST_F(Emulator, HoldsAnOverlappingLaunchToItsGridWait) {
  const LaunchShape overlapping{.overlap = true};
  for (auto *access : {loadAtN, storeAtN}) {
    auto early = [&](KernelBuilder &k) {
      access(k);
      k.gridWait();
    };
    auto late = [&](KernelBuilder &k) {
      k.gridWait();
      access(k);
    };
    ASSERT_OK(run(early));
    ASSERT_OK(run(late, 0, overlapping));
    EXPECT_TRUE(failsWith(run(early, 0, overlapping), "before its grid_wait"));
  }
  auto readsConstant = [](KernelBuilder &k) {
    k.reals("data").load({.access = Access::Constant});
    k.when(k.scalar("n") != 0, [&] { k.gridWait(); });
  };
  ASSERT_OK(run(readsConstant, 1, overlapping));
  EXPECT_TRUE(
      failsWith(run(readsConstant, 0, overlapping), "without a grid_wait"));
}

TEST_F(Emulator, PoisonsFreshMemory) {
  auto isNan = [](float value) { return std::isnan(value); };
  EXPECT_TRUE(std::ranges::all_of(data(), isNan));

  // No block may see what the one before it left in shared memory.
  ASSERT_OK(device->fill(memory.address(), 0, kElements, {}));
  auto body = [](KernelBuilder &k) {
    Buffer<Real> own = k.sharedReals() + k.threadId();
    Real found = own.load();
    (k.reals("data") + (k.blockId() * kBlock + k.threadId())).store(found);
    own.store(k.real(1));
  };
  ASSERT_OK(
      run(body, 0, {.gridX = kElements / kBlock, .sharedBytes = 4 * kBlock}));
  EXPECT_TRUE(std::ranges::all_of(data(), isNan));
}

TEST_F(Emulator, ShowsAMissingBarrierUnderAShuffledSchedule) {
  // Thread 0 hands a value to the first `readers` threads, with a barrier if n.
  auto misses = [&](int readers, int64_t n) {
    auto body = [&](KernelBuilder &k) {
      Buffer<Real> shared = k.sharedReals();
      k.when(k.threadId() == 0, [&] { shared.store(k.real(1)); });
      k.when(k.scalar("n") != 0,
             [&] { readers > 32 ? k.barrier() : k.warpBarrier(); });
      Real got = shared.load(
          {.active = k.threadId() < readers, .otherwise = k.real(1)});
      (k.reals("data") + (k.blockId() * kBlock + k.threadId())).store(got);
    };
    EXPECT_TRUE(succeeds(
        run(body, n, {.gridX = kElements / kBlock, .sharedBytes = 4})));
    return kElements - std::ranges::count(data(), 1.0F);
  };
  // In their natural order the threads hide the race.
  EXPECT_EQ(misses(kBlock, 0), 0);
  open(/*scheduleSeed=*/1);
  for (int readers : {32, kBlock}) {
    EXPECT_GT(misses(readers, 0), 0) << readers;
    EXPECT_EQ(misses(readers, 1), 0) << readers;
  }
}

TEST_F(Emulator, DelaysACopyUntilItsWait) {
  ASSERT_OK(device->fill(memory.address(), 0, kElements, {}));
  auto body = [](KernelBuilder &k) {
    Buffer<Real> global = k.reals("data") + k.threadId();
    Buffer<Real> shared = k.sharedReals() + k.threadId();
    shared.copyAsync(global, 1);
    k.when(k.scalar("n") != 0, [&] { k.copyWait(); });
    global.store(shared.load());
  };
  ASSERT_OK(run(body, 1, {.sharedBytes = 4 * kBlock}));
  EXPECT_EQ(data()[5], 0);
  ASSERT_OK(run(body, 0, {.sharedBytes = 4 * kBlock}));
  EXPECT_TRUE(std::isnan(data()[5]));
}

TEST_F(Emulator, RefusesWhatIsNotAKernel) {
  EXPECT_TRUE(failsWith(device->load({"k", "func("}), "does not parse"));
  EXPECT_TRUE(failsWith(device->load({"k", ""}), "no gpu.module"));
  EXPECT_TRUE(
      failsWith(device->load({"k", "gpu.module @kernels {}"}), "no gpu.func"));
}

} // namespace
