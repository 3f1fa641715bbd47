/* plan
call:
  multiply<<<rows, 32>>>(aRowPtr, aColIdx, aValues, bRowPtr, bColIdx, bValues,
      cRowPtr, cColIdx, cValues)
*/
// Kahan's addition, for sums of any length. `lost` starts as 0.
__device__ void add(real &sum, real &lost, real term) {
  real next = sum + (term += lost);
  lost = isfinite(next) ? term - (next - sum) : 0;
  sum = next;
}

// A warp takes a row, and each lane looks for the terms of its own entries.
extern "C" __global__ void multiply(const int *aRowPtr, const int *aColIdx,
                                    const real *aValues, const int *bRowPtr,
                                    const int *bColIdx, const real *bValues,
                                    const long long *cRowPtr,
                                    const int *cColIdx, real *cValues) {
  int row = blockIdx.x;
  for (long long e = cRowPtr[row] + threadIdx.x; e < cRowPtr[row + 1];
       e += 32) {
    real sum = 0, lost = 0;
    for (int p = aRowPtr[row]; p < aRowPtr[row + 1]; ++p)
      for (int q = bRowPtr[aColIdx[p]]; q < bRowPtr[aColIdx[p] + 1]; ++q)
        if (bColIdx[q] == cColIdx[e])
          add(sum, lost, aValues[p] * bValues[q]);
    cValues[e] = sum;
  }
}
