//===- MemoryTest.cpp - Packing where memory is short ---------------------===//

#include "IdleDevice.h"
#include "SpGEMMDesigns.h"

#include "sparseditto/Support/Memory.h"

using namespace sparseditto;

namespace {

class LittleMemory : public testing::Test {
protected:
  LittleMemory() { assumeAvailableMemory(1 << 20); }
  ~LittleMemory() override { assumeAvailableMemory(-1); }

  Status pack(const Settings &settings, const CsrPattern &pattern) {
    SD_ASSIGN(Plan plan, generatePlan({settings}, {"spmv"}, {}));
    SD_TRY(packPattern(device, pattern, plan.tuned.packers));
    return ok();
  }

  IdleDevice device;
};

TEST_F(LittleMemory, RefusesWhatGrowsWithTheColumns) {
  CsrPattern wide = randomMatrix(9, kMaxExtent, 9, 1, [](int) { return 2; });
  Settings sell = {.layout = "sell", .cut = 8};
  EXPECT_TRUE(succeeds(pack(sell, wide)));
  sell.order = RowOrder::Clustered;
  EXPECT_TRUE(failsWith(pack(sell, wide), "not enough memory for clustering"));
  Settings csc = {
      .layout = "csc", .split = Split::Columns, .combine = Combine::Atomic};
  EXPECT_TRUE(failsWith(pack(csc, wide),
                        "not enough memory for packing 2130706432 columns"));
}

TEST_F(LittleMemory, RefusesWhatGrowsWithTheRowsOrThePadding) {
  EXPECT_TRUE(failsWith(pack({}, *fromTriplets(100'000, 1, {})),
                        "not enough memory for packing 100000 rows"));
  CsrPattern oneLongRow = randomMatrix(
      512, 9000, 9000, 1, [](int row) { return row == 0 ? 400 : 1; });
  EXPECT_TRUE(failsWith(pack({.layout = "ell"}, oneLongRow),
                        "not enough memory for a layout"));
}

TEST_F(LittleMemory, ListsNoProducts) {
  CsrPattern a = randomMatrix(100, 100, 100, 1, [](int) { return 300; });
  for (const Settings &settings :
       {Settings{.layout = "pairs", .split = Split::Entries, .cut = 4},
        Settings{.layout = "places", .lanes = 4, .table = 256}}) {
    ASSERT_ASSIGN(Plan plan, generatePlan({settings}, {"spgemm-values"}, {}));
    EXPECT_TRUE(failsWith(BoundSpGEMM::bind(device, plan, a, a,
                                            std::make_shared<SpGEMMPattern>()),
                          "not enough memory for"));
  }
}

TEST_F(LittleMemory, RefusesAResultThatOnlyTheDeviceHolds) {
  Signature signature = {"spgemm"};
  ASSERT_ASSIGN(Plan plan,
                generatePlan(genericDesign(signature), signature, {}));
  CsrPattern a = {100'000, 1, std::vector<int32_t>(100'001)},
             b = {1, 1, {0, 0}};
  EXPECT_TRUE(failsWith(multiplyOnHost(device, plan, a, nullptr, b, nullptr),
                        "not enough memory for a result"));
}

TEST_F(LittleMemory, LimitsTheEmulatorAndWholeFiles) {
  EXPECT_TRUE(failsWith(createEmulator()->allocate(2 << 20),
                        "2 MiB needed, 1 MiB available"));
  EXPECT_TRUE(failsWith(readPlan("/dev/zero"), "does not fit in memory"));
}

} // namespace
