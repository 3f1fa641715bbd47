//===- Fixture.h - A caller of the C API ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_CAPI_FIXTURE_H
#define SPARSEDITTO_UNITTESTS_CAPI_FIXTURE_H

#include "Products.h"
#include "WatchedDevice.h"

#include "sparseditto.h"

#include <deque>

namespace sparseditto {

using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;
using Longs = std::vector<int64_t>;

inline Status statusOf(SparsedittoStatus code) {
  return code ? fail("status ", code, ": ", sparsedittoLastError()) : ok();
}
#define ASSERT_CALL(call) ASSERT_OK(statusOf(call))
#define EXPECT_REFUSED(call, code, text)                                       \
  EXPECT_TRUE(failsWith(                                                       \
      statusOf(call), concat("status ", int(SPARSEDITTO_##code), ": ", text)))

/// Ends the program, for failures outside the code under test.
/// Has a non-blocking stream of its own, and owns what it makes.
class Caller : public testing::Test {
protected:
  Caller() {
    if (!onGpu()) {
      watched = std::make_shared<WatchedDevice>(testDevice());
      overrideCallerDevice(watched);
      stream = watched->callersStream();
    }
  }
  ~Caller() override {
    EXPECT_TRUE(succeeds(device().synchronize(stream)));
    for (const auto &cleanUp : cleanUps)
      cleanUp();
    overrideCallerDevice(nullptr);
  }

  static bool onGpu() { return !testDevice().info().emulated; }
  Device &device() { return watched ? *watched : testDevice(); }

  /// Of the generic design, unless another is given.
  SparsedittoPlan *load(const Signature &signature, Design design = {}) {
    static std::map<std::pair<Signature, Design>, std::string> built;
    std::string &bytes = built[{signature, design}];
    if (bytes.empty())
      bytes = serializePlan(
          orAbort(testPlan(design.empty() ? genericDesign(signature) : design,
                           signature, /*generic=*/true)));
    return loadBytes(bytes);
  }
  SparsedittoPlan *loadBytes(const std::string &bytes) {
    SparsedittoPlan *plan;
    orAbort(
        statusOf(sparsedittoPlanLoadMemory(bytes.data(), bytes.size(), &plan)));
    cleanUps.emplace_back([plan] { sparsedittoPlanDestroy(plan); });
    return plan;
  }

  template <typename T>
  T *room(int64_t count) {
    buffers.push_back(orAbort(device().allocate(count * sizeof(T))));
    return reinterpret_cast<T *>(buffers.back().address());
  }
  template <typename T>
  T *put(const std::vector<T> &items) {
    buffers.push_back(orAbort(device().copyToDevice(items)));
    return reinterpret_cast<T *>(buffers.back().address());
  }
  /// Waits for the caller's stream alone.
  template <typename T>
  std::vector<T> get(const T *from, int64_t count) {
    std::vector<T> items(count);
    orAbort(device().download(items.data(), DeviceAddress(from),
                              count * sizeof(T), stream));
    return items;
  }
  /// Asynchronous.
  template <typename T>
  void fill(T *to, T value, int64_t count) {
    orAbort(device().fill(DeviceAddress(to), std::bit_cast<uint32_t>(value),
                          count, stream));
  }
  /// On a GPU, makes what follows on the stream late.
  void delay() {
    constexpr int64_t kWords = 1 << 26;
    if (!onGpu())
      return;
    float *scratch = room<float>(kWords);
    for (int turn = 0; turn < 200; ++turn)
      fill(scratch, 0.0F, kWords);
  }
  Result<Work> capture(const std::function<SparsedittoStatus()> &calls) {
    return device().record([&] { return statusOf(calls()); });
  }

  template <typename Index = int32_t>
  SparsedittoCsr csr(int64_t cols, const std::vector<Index> &offsets,
                     const std::vector<Index> &columns,
                     int32_t memory = SPARSEDITTO_DEVICE) {
    auto place = [&](const std::vector<Index> &items) -> const void * {
      if (memory == SPARSEDITTO_DEVICE)
        return put(items);
      auto copy = std::make_shared<std::vector<Index>>(items);
      cleanUps.emplace_back([copy] {});
      return copy->data();
    };
    int32_t type = sizeof(Index) == 4 ? SPARSEDITTO_I32 : SPARSEDITTO_I64;
    return {sizeof(SparsedittoCsr),
            int64_t(offsets.size()) - 1,
            cols,
            int64_t(columns.size()),
            place(offsets),
            place(columns),
            type,
            type,
            SPARSEDITTO_F32,
            memory};
  }
  /// With the values 1, 2, 3, 4: [[1, 0, 2], [0, 0, 0], [0, 3, 4]].
  SparsedittoCsr small() { return csr(3, {0, 2, 2, 4}, {0, 2, 1, 2}); }
  /// The same, with the values 2, 1, 1, 3, 3.
  template <typename Index = int32_t>
  SparsedittoCsr untidy(int32_t memory = SPARSEDITTO_DEVICE) {
    return csr<Index>(3, {0, 2, 2, 5}, {2, 0, 2, 1, 2}, memory);
  }
  SparsedittoCsr full(int rows, int cols) {
    Ints offsets = {0}, columns;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < cols; ++column)
        columns.push_back(column);
      offsets.push_back(int32_t(columns.size()));
    }
    return csr(cols, offsets, columns);
  }
  static SparsedittoCsr with(uint64_t flags, SparsedittoCsr pattern) {
    pattern.flags = flags;
    return pattern;
  }

  const Floats smallValues = {1, 2, 3, 4}, untidyValues = {2, 1, 1, 3, 3};
  Stream stream = testDevice().stream();
  std::shared_ptr<WatchedDevice> watched;
  std::deque<DeviceBuffer> buffers;
  std::vector<std::function<void()>> cleanUps;
};

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_CAPI_FIXTURE_H
