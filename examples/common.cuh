//===- common.cuh - What the CUDA examples share --------------------------===//

#ifndef SPARSEDITTO_EXAMPLES_COMMON_CUH
#define SPARSEDITTO_EXAMPLES_COMMON_CUH

#include <cuda_runtime.h>
#include <sparseditto.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <string>
#include <vector>

[[noreturn]] inline void die(const std::string &cause) {
  std::fprintf(stderr, "error: %s\n", cause.c_str());
  std::exit(1);
}
inline void check(SparsedittoStatus status) {
  if (status != SPARSEDITTO_OK)
    die(sparsedittoLastError());
}
inline void check(cudaError_t error) {
  if (error != cudaSuccess)
    die(cudaGetErrorString(error));
}

/// The program's only argument: the points along an edge of the grid.
inline int gridSize(int argc, char **argv, int usual) {
  char *end = nullptr;
  long n = argc > 1 ? std::strtol(argv[1], &end, 10) : usual;
  if (argc > 2 || (end && *end) || n < 3 || n > 512) {
    std::fprintf(stderr, "usage: %s [POINTS, from 3 to 512]\n", argv[0]);
    std::exit(2);
  }
  return int(n);
}

using Vector = std::vector<double>;

inline Vector randomVector(size_t size, unsigned seed) {
  std::mt19937 random(seed);
  Vector v(size);
  for (double &element : v)
    element = std::uniform_real_distribution(1.0, 2.0)(random);
  return v;
}

/// |got - want| / |want|.
inline double relativeError(const Vector &got, const Vector &want) {
  double error = 0, size = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    error += (got[i] - want[i]) * (got[i] - want[i]);
    size += want[i] * want[i];
  }
  return std::sqrt(error / size);
}

struct HostMatrix {
  int32_t cols = 0;
  std::vector<int32_t> offsets = {0}, columns;
  Vector values;

  int32_t rows() const { return int32_t(offsets.size()) - 1; }
  void add(int32_t column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void endRow() { offsets.push_back(int32_t(columns.size())); }

  SparsedittoCsr pattern(uint64_t flags = 0) const {
    return {sizeof(SparsedittoCsr),
            rows(),
            cols,
            int64_t(columns.size()),
            offsets.data(),
            columns.data(),
            SPARSEDITTO_I32,
            SPARSEDITTO_I32,
            SPARSEDITTO_F64,
            SPARSEDITTO_HOST,
            flags};
  }

  Vector times(const Vector &x, bool transposed = false) const {
    Vector y(transposed ? cols : rows());
    for (int32_t row = 0; row < rows(); ++row)
      for (int32_t p = offsets[row]; p < offsets[row + 1]; ++p)
        y[transposed ? columns[p] : row] +=
            values[p] * x[transposed ? row : columns[p]];
    return y;
  }

  void writePattern(const std::string &path, bool transposed) const {
    std::ofstream file(path);
    auto pair = [&](int32_t row, int32_t column) -> std::ostream & {
      return file << (transposed ? column : row) << ' '
                  << (transposed ? row : column);
    };
    file << "%%MatrixMarket matrix coordinate pattern general\n";
    pair(rows(), cols) << ' ' << columns.size() << '\n';
    for (int32_t row = 0; row < rows(); ++row)
      for (int32_t p = offsets[row]; p < offsets[row + 1]; ++p)
        pair(row + 1, columns[p] + 1) << '\n';
  }
};

/// Diffusion on n^3 points, with a conductivity that `seed` draws for each.
/// It is symmetric and positive definite.
inline HostMatrix diffusion(int n, unsigned seed) {
  HostMatrix a{n * n * n};
  Vector conductivity = randomVector(a.cols, seed);
  for (int point = 0; point < a.cols; ++point) {
    double sum = 0;
    size_t diagonal = 0;
    for (int step : {-n * n, -n, -1, 0, 1, n, n * n}) {
      if (!step) {
        diagonal = a.values.size();
        a.add(point, 0);
        continue;
      }
      bool isInside = point / std::abs(step) % n != (step < 0 ? 0 : n - 1);
      int other = isInside ? point + step : point;
      double flow = (conductivity[point] + conductivity[other]) / 2;
      sum += flow;
      if (isInside)
        a.add(other, -flow);
    }
    a.values[diagonal] = sum;
    a.endRow();
  }
  return a;
}

using Plan = std::unique_ptr<SparsedittoPlan, void (*)(SparsedittoPlan *)>;

/// Runs sd-run, which must be on the PATH. A program that is deployed would
/// ship the plan instead.
inline Plan tune(const std::string &op, const HostMatrix &a,
                 const HostMatrix *rhs = nullptr, bool transposeA = false) {
  std::string folder = "/tmp/sparseditto-XXXXXX";
  if (!mkdtemp(folder.data()))
    die("cannot make a folder in /tmp");
  a.writePattern(folder + "/A.mtx", transposeA);
  std::string command = "sd-run tune " + folder + "/A.mtx --dtype f64 --op " +
                        op + " -o " + folder + "/plan >&2";
  if (rhs) {
    rhs->writePattern(folder + "/B.mtx", false);
    command += " --rhs " + folder + "/B.mtx";
  }
  int failure = std::system(command.c_str());
  SparsedittoPlan *plan;
  SparsedittoStatus status =
      sparsedittoPlanLoadFile((folder + "/plan").c_str(), &plan);
  std::filesystem::remove_all(folder);
  if (failure)
    die("sd-run tune failed");
  check(status);
  return {plan, sparsedittoPlanDestroy};
}

template <typename T>
std::vector<T> download(const void *from, size_t count, cudaStream_t stream) {
  std::vector<T> items(count);
  check(cudaMemcpyAsync(items.data(), from, count * sizeof(T),
                        cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  return items;
}

template <typename T>
class DeviceArray {
public:
  explicit DeviceArray(size_t count) {
    check(cudaMalloc(reinterpret_cast<void **>(&start), count * sizeof(T)));
  }
  DeviceArray(const std::vector<T> &items, cudaStream_t stream)
      : DeviceArray(items.size()) {
    upload(items, stream);
  }
  DeviceArray(const DeviceArray &) = delete;
  ~DeviceArray() { cudaFree(start); }

  void upload(const std::vector<T> &items, cudaStream_t stream) {
    check(cudaMemcpyAsync(start, items.data(), items.size() * sizeof(T),
                          cudaMemcpyHostToDevice, stream));
  }
  operator T *() const { return start; }

private:
  T *start;
};

/// The milliseconds from an idle `stream` until `work` has finished on it.
template <typename Work>
double timeOf(cudaStream_t stream, const Work &work) {
  using Clock = std::chrono::steady_clock;
  check(cudaStreamSynchronize(stream));
  Clock::time_point start = Clock::now();
  work();
  check(cudaStreamSynchronize(stream));
  return std::chrono::duration<double, std::milli>(Clock::now() - start)
      .count();
}

#endif // SPARSEDITTO_EXAMPLES_COMMON_CUH
