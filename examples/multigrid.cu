//===- multigrid.cu - A coarse operator, kept up to date ------------------===//
//
// Computes multigrid's P^T A P through the C API, and refreshes its values when
// those of A change. With sd-run on the PATH:
//
//   flags=$(pkg-config --cflags --libs sparseditto)
//   nvcc -O2 multigrid.cu $flags -o multigrid
//   ./multigrid 63
//
//===----------------------------------------------------------------------===//

#include "common.cuh"

/// Trilinear interpolation to n^3 points, from those with odd coordinates.
static HostMatrix interpolation(int n) {
  int m = n / 2;
  auto parents = [m](int fine) {
    std::vector<int> coarse;
    for (int c = (fine + 1) / 2 - 1; c <= fine / 2; ++c)
      if (c >= 0 && c < m)
        coarse.push_back(c);
    return coarse;
  };
  auto weight = [](int fine) { return fine % 2 ? 1 : 0.5; };
  HostMatrix p{m * m * m};
  for (int point = 0; point < n * n * n; ++point) {
    int z = point / n / n, y = point / n % n, x = point % n;
    for (int k : parents(z))
      for (int j : parents(y))
        for (int i : parents(x))
          p.add((k * m + j) * m + i, weight(z) * weight(y) * weight(x));
    p.endRow();
  }
  return p;
}

/// The pattern of a product's result, without values.
static HostMatrix downloadPattern(const SparsedittoCsr &c,
                                  cudaStream_t stream) {
  auto offsets = download<int64_t>(c.rowOffsets, c.rows + 1, stream);
  return {int32_t(c.cols),
          {offsets.begin(), offsets.end()},
          download<int32_t>(c.columns, c.entries, stream)};
}

int main(int argc, char **argv) {
  int n = gridSize(argc, argv, 63);
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  HostMatrix a = diffusion(n, 0), p = interpolation(n);

  // Once: the patterns of A P, and of P^T (A P).
  SparsedittoCsr ofA = a.pattern(), ofP = p.pattern(),
                 ofPt = p.pattern(SPARSEDITTO_TRANSPOSE);
  SparsedittoProduct *first, *second;
  check(sparsedittoProductBind(tune("spgemm-values", a, &p).get(), &ofA, &ofP,
                               stream, &first));
  const SparsedittoCsr *ofAp = sparsedittoProductPattern(first);
  HostMatrix ap = downloadPattern(*ofAp, stream);
  check(sparsedittoProductBind(
      tune("spgemm-values", p, &ap, /*transposeA=*/true).get(), &ofPt, ofAp,
      stream, &second));
  HostMatrix coarse =
      downloadPattern(*sparsedittoProductPattern(second), stream);
  std::printf("A: %d rows, %zu entries; P^T A P: %d rows, %zu entries\n",
              a.rows(), a.columns.size(), coarse.rows(), coarse.columns.size());

  // Whenever A changes: two calls. P^T takes the values of P as they are.
  DeviceArray<double> aValues(a.values.size()), pValues(p.values, stream),
      apValues(ap.columns.size()), coarseValues(coarse.columns.size());
  for (unsigned step = 0; step < 3; ++step) {
    a = diffusion(n, step);
    aValues.upload(a.values, stream);
    double time = timeOf(stream, [&] {
      check(sparsedittoProductMultiply(first, aValues, pValues, apValues,
                                       stream));
      check(sparsedittoProductMultiply(second, pValues, apValues, coarseValues,
                                       stream));
    });

    coarse.values =
        download<double>(coarseValues, coarse.columns.size(), stream);
    Vector v = randomVector(coarse.cols, step);
    double error = relativeError(
        coarse.times(v), p.times(a.times(p.times(v)), /*transposed=*/true));
    std::printf("values %u: %.3f ms, error %.1e\n", step, time, error);
    if (!(error < 1e-12))
      die("the coarse operator is wrong");
  }
  sparsedittoProductDestroy(second);
  sparsedittoProductDestroy(first);
}
