//===- LadderTest.cpp - When steps are taken, and what they keep ----------===//

#include "OnDevice.h"

#include "sparseditto/Matrix/Half.h"
#include "sparseditto/Support/Interrupt.h"
#include "sparseditto/Support/Programs.h"

#include "llvm/Support/FileSystem.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace sparseditto;

namespace {

/// Pays for any step.
constexpr int64_t kForever = 1'000'000'000'000;
/// Pays for packing the matrix once, and for no search.
constexpr int64_t kOneLayout = 1000;

class Climbing : public Caller {
protected:
  Climbing() {
    llvm::SmallString<128> path;
    EXPECT_FALSE(llvm::sys::fs::createUniqueDirectory("ladder", path));
    folder = std::string(path);
    setVariable("SPARSEDITTO_TUNING_CACHE", folder / "tuning");
    std::ranges::fill(a.values, 1);
    own.emplace(device(), a);
  }
  ~Climbing() override {
    EXPECT_TRUE(succeeds(device().synchronize(stream)));
    std::filesystem::remove_all(folder);
  }

  void setVariable(const char *name, const std::string &value) {
    const char *old = std::getenv(name);
    cleanUps.insert(cleanUps.begin(), [name, isSet = bool(old),
                                       old = std::string(old ? old : "")] {
      isSet ? setenv(name, old.c_str(), 1) : unsetenv(name);
    });
    setenv(name, value.c_str(), 1);
  }
  /// Searches then run this script.
  void replaceWorker(const std::string &script) {
    std::ofstream(folder / "worker") << "#!/bin/sh\n" << script << "\n";
    std::filesystem::permissions(folder / "worker",
                                 std::filesystem::perms::owner_all);
    setVariable("SPARSEDITTO_WORKER", folder / "worker");
  }
  /// Starts a search that only waits, and returns its process.
  pid_t startIdleSearch() {
    replaceWorker("echo $$ > " + (folder / "pid").string() +
                  "; exec sleep 600");
    EXPECT_TRUE(succeeds(matrix->search(1, -1)));
    pid_t process = 0;
    while (!(std::ifstream(folder / "pid") >> process))
      sleepFor(0.01);
    return process;
  }

  void create(int64_t expectedCalls,
              Ladder::Options options = {.hasFixedValues = true}) {
    orAbort(device().synchronize(stream));
    options.expectedCalls = expectedCalls;
    matrix = orAbort(Ladder::create(kernels, own->arrays, options, stream));
  }
  Status enqueue(Stream on) {
    return matrix->multiply({DeviceAddress(x), DeviceAddress(y)}, on);
  }
  /// Whether the result is that of values which are all `value`.
  bool resultIs(float value) {
    Floats want;
    for (int row = 0; row < a.rows; ++row)
      want.push_back(value * float(a.rowLength(row)));
    bool isRight = get(y, a.rows) == want;
    fill(y, NAN, a.rows);
    return isRight;
  }
  bool multipliesBy(float value, int times = 1) {
    for (; times; --times)
      if (!succeeds(enqueue(stream)) || !resultIs(value))
        return false;
    return true;
  }
  Status changeValues(float value) {
    fill(reinterpret_cast<float *>(own->arrays.values), value, a.entries());
    return matrix->setValues(own->arrays.values, stream);
  }
  Status searchAndWait() {
    SD_TRY(matrix->search(1, 0));
    SD_ASSIGN(bool isOver, matrix->wait(INFINITY, stream));
    return isOver ? ok() : fail("it has not ended");
  }
  /// Multiplies until the matrix is at that step.
  bool reaches(int step) {
    for (int turn = 0; turn < 60'000 && matrix->stepOf(1) != step; ++turn) {
      if (!multipliesBy(1))
        return false;
      // Looks get rarer, and the emulator is slow.
      for (int skipped = 0;
           skipped < 20'000 &&
           !matrix->count({DeviceAddress(x), DeviceAddress(y)});)
        ++skipped;
      sleepFor(0.005);
    }
    return matrix->stepOf(1) == step;
  }

  std::filesystem::path folder;
  CsrMatrix a = randomMatrix(70, 90, 90, 1, [](int row) { return row % 9; });
  std::optional<OnDevice> own;
  float *x = put(Floats(a.cols, 1)), *y = room<float>(a.rows);
  PrecompiledKernels kernels{device(), precompiledPlans()};
  std::unique_ptr<Ladder> matrix;
};

TEST_F(Climbing, PacksOnlyOnceTheCallsHavePaid) {
  create(0);
  ASSERT_TRUE(multipliesBy(1));
  int64_t bytes = matrix->deviceBytes();
  ASSERT_TRUE(multipliesBy(1, 100));
  EXPECT_EQ(matrix->deviceBytes(), bytes);
  int calls = 100;
  for (; matrix->stepOf(1) == 1 && calls < 2 * kOneLayout; ++calls)
    ASSERT_TRUE(multipliesBy(1));
  EXPECT_LT(calls, kOneLayout);
  EXPECT_TRUE(multipliesBy(1, 10));
}

TEST_F(Climbing, PacksAtOnceIfTold) {
  create(kOneLayout);
  ASSERT_TRUE(multipliesBy(1));
  EXPECT_EQ(matrix->stepOf(1), 2);
  EXPECT_EQ(matrix->stepOf(2), 1);
}

TEST_F(Climbing, KeepsTheMapOfValuesOnlyOnceTheyChange) {
  create(0);
  ASSERT_OK(changeValues(1));
  ASSERT_OK(searchAndWait());
  int64_t bytes = matrix->deviceBytes();
  ASSERT_OK(changeValues(2));
  EXPECT_EQ(matrix->deviceBytes(), bytes + 4 * a.entries());
  EXPECT_TRUE(multipliesBy(2));
}

TEST_F(Climbing, FreesALayoutThatLosesItsRace) {
  if (onGpu())
    GTEST_SKIP() << "it needs a clock that the test sets";
  // Of the two, only the first step's kernel has shared memory.
  watched->timeOf = [](const LaunchShape &shape) {
    return shape.sharedBytes ? 3 : 8;
  };
  create(kOneLayout);
  ASSERT_OK(
      matrix->multiplyUncounted({DeviceAddress(x), DeviceAddress(y)}, stream));
  int64_t bytes = matrix->deviceBytes();
  // No work ends meanwhile, so none of it may lose its memory.
  for (int call = 0; call < 8; ++call)
    ASSERT_OK(enqueue(stream));
  EXPECT_GT(matrix->deviceBytes(), bytes);
  ASSERT_TRUE(multipliesBy(1, 12));
  EXPECT_EQ(matrix->stepOf(1), 1);
  EXPECT_EQ(matrix->deviceBytes(), bytes);
}

TEST_F(Climbing, GoesOnWithoutMemoryForAStep) {
  if (onGpu())
    GTEST_SKIP() << "it needs allocations that fail";
  for (int64_t bytes : {0, 100, 1000}) {
    watched->largestAllocation.reset();
    create(kOneLayout);
    ASSERT_OK(matrix->multiplyUncounted({DeviceAddress(x), DeviceAddress(y)},
                                        stream));
    watched->largestAllocation = bytes;
    ASSERT_TRUE(multipliesBy(1, 3));
    EXPECT_EQ(matrix->stepOf(1), 1);
  }
}

TEST_F(Climbing, NewValuesReachEveryStepAndEveryGraph) {
  create(kOneLayout);
  std::vector<Work> graphs;
  for (int step : {1, 2, 3}) {
    if (step == 2)
      ASSERT_TRUE(multipliesBy(1, 8));
    if (step == 3)
      ASSERT_OK(searchAndWait());
    ASSERT_ASSIGN(graphs.emplace_back(),
                  device().record([&] { return enqueue(stream); }));
    ASSERT_EQ(matrix->stepOf(1), step);
  }
  ASSERT_TRUE(multipliesBy(1, 30));
  ASSERT_OK(changeValues(3));
  EXPECT_TRUE(multipliesBy(3));
  for (const Work &graph : graphs) {
    ASSERT_OK(graph());
    EXPECT_TRUE(resultIs(3));
  }
}

TEST_F(Climbing, NewValuesReachBothSidesOfARace) {
  create(kOneLayout);
  for (int value = 1; value < 12; ++value) {
    ASSERT_OK(changeValues(float(value)));
    ASSERT_TRUE(multipliesBy(float(value)));
  }
}

TEST_F(Climbing, StaysWhereAGraphSetsTheValues) {
  create(kOneLayout);
  ASSERT_ASSIGN(Work setValues,
                device().record([&] { return changeValues(2); }));
  ASSERT_TRUE(multipliesBy(1, 8));
  ASSERT_OK(searchAndWait());
  ASSERT_OK(setValues());
  EXPECT_TRUE(multipliesBy(2));
}

TEST_F(Climbing, EveryStepReadsValuesThatAreNotFixed) {
  create(kForever, {});
  ASSERT_OK(searchAndWait());
  ASSERT_EQ(matrix->stepOf(1), 3);
  for (int value = 2; value < 12; ++value) {
    fill(reinterpret_cast<float *>(own->arrays.values), float(value),
         a.entries());
    ASSERT_TRUE(multipliesBy(float(value)));
  }
}

TEST_F(Climbing, EveryStepKeepsF32ValuesFor16BitOperands) {
  // Neither type holds the first value of a row, and the second cancels its 1.
  a.colIdx.clear();
  a.values.clear();
  for (int row = 0; row < a.rows; ++row) {
    a.colIdx.insert(a.colIdx.end(), {row, row + 9});
    a.values.insert(a.values.end(), {1 + 0x1p-12, -1});
    a.rowPtr[row + 1] = 2 * (row + 1);
  }
  using Halves = std::vector<uint16_t>;
  for (ElementType type : {ElementType::F16, ElementType::BF16}) {
    OnDevice narrow(device(), a, type);
    uint16_t *ones = put(Halves(a.cols, roundToHalf(1, type)));
    auto expectRight = [&] {
      uint16_t *sums = put(Halves(a.rows));
      ASSERT_OK(
          matrix->multiply({DeviceAddress(ones), DeviceAddress(sums)}, stream));
      EXPECT_EQ(get(sums, a.rows), Halves(a.rows, roundToHalf(0x1p-12, type)));
    };
    ASSERT_ASSIGN(matrix, Ladder::create(kernels, narrow.arrays,
                                         {.hasFixedValues = true}, stream));
    expectRight();
    ASSERT_OK(searchAndWait());
    ASSERT_EQ(matrix->stepOf(1), 3);
    expectRight();
    matrix.reset();
  }
}

TEST_F(Climbing, ADeterministicMatrixNeverChangesItsKernel) {
  for (int64_t expected : {int64_t(0), kForever}) {
    create(expected, {.hasFixedValues = true, .isDeterministic = true});
    ASSERT_TRUE(multipliesBy(1));
    EXPECT_EQ(matrix->stepOf(1), expected ? 2 : 1);
    int64_t changes = matrix->changes();
    ASSERT_TRUE(multipliesBy(1, kOneLayout));
    ASSERT_OK(searchAndWait());
    EXPECT_EQ(matrix->changes(), changes);
  }
}

TEST_F(Climbing, SearchesInTheBackgroundAndTheCacheKeepsTheWinner) {
  create(kForever);
  ASSERT_TRUE(reaches(3));
  EXPECT_TRUE(multipliesBy(1, 10));
  EXPECT_FALSE(std::filesystem::is_empty(folder / "tuning"));
  // A look into the cache still works, but a search has no worker for its
  // trials.
  ASSERT_ASSIGN(std::string worker, findWorker());
  replaceWorker(concat("[ $1 = --search ] && exec '", worker, "' \"$@\""));
  create(kForever);
  EXPECT_TRUE(reaches(3));
}

TEST_F(Climbing, ThreadsAndStreamsTakeTurnsAcrossSwaps) {
  create(kForever);
  std::mutex turn;
  std::vector<std::jthread> threads;
  for (Stream on : {stream, Stream()})
    threads.emplace_back([&, on] {
      for (int call = 0; call < 40; ++call) {
        std::scoped_lock lock(turn);
        // On a GPU this makes the context current.
        ASSERT_OK(device().freeBytes());
        if (on && call == 20)
          ASSERT_OK(searchAndWait());
        ASSERT_OK(enqueue(on));
        ASSERT_OK(device().synchronize(on));
        EXPECT_TRUE(resultIs(1));
        ASSERT_OK(device().synchronize(stream));
      }
    });
}

TEST_F(Climbing, GoesOnIfTheSearchFails) {
  create(0);
  replaceWorker("kill -9 $$");
  EXPECT_TRUE(failsWith(searchAndWait(), "the search ended without a result"));
  setVariable("SPARSEDITTO_WORKER", folder / "none");
  EXPECT_TRUE(failsWith(searchAndWait(), "cannot start"));
  EXPECT_TRUE(multipliesBy(1));
  create(kForever);
  for (int turn = 0; turn < 30; ++turn) {
    ASSERT_TRUE(multipliesBy(1));
    ASSERT_OK(matrix->wait(INFINITY, stream));
  }
  EXPECT_LT(matrix->stepOf(1), 3);
}

TEST_F(Climbing, AWaitReportsTheFailureThatAProductMet) {
  create(0);
  setVariable("SPARSEDITTO_WORKER", folder / "none");
  ASSERT_OK(matrix->search(1, 0));
  for (int turn = 0; turn < 20; ++turn) {
    ASSERT_TRUE(multipliesBy(1));
    sleepFor(0.005);
  }
  EXPECT_TRUE(failsWith(matrix->wait(INFINITY, stream), "cannot start"));
  EXPECT_TRUE(succeeds(matrix->wait(0, stream)));
}

TEST_F(Climbing, TheSearchEndsWithItsMatrix) {
  create(0);
  pid_t process = startIdleSearch();
  ASSERT_ASSIGN(bool isOver, matrix->wait(0, stream));
  EXPECT_FALSE(isOver);
  EXPECT_TRUE(multipliesBy(1));
  matrix = nullptr;
  EXPECT_EQ(kill(process, 0), -1);
}

TEST_F(Climbing, AForkedChildLeavesTheSearchAlone) {
  if (onGpu())
    GTEST_SKIP() << "a forked child has no CUDA context";
  create(0);
  pid_t process = startIdleSearch();
  std::fflush(nullptr);
  pid_t child = fork();
  if (!child) {
    matrix = nullptr;
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status));
  EXPECT_EQ(kill(process, 0), 0);
}

} // namespace
