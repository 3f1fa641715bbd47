/* plan
bind:
  a = pack(csr)
call:
  multiply<<<(rows * WIDTH + 255) / 256, 256>>>(
      rows, a.rowPtr, a.colIdx, values, x, y, alpha, beta)
*/
// Kahan's addition, for sums of any length. `lost` starts as 0.
__device__ void add(real &sum, real &lost, real term) {
  real next = sum + (term += lost);
  lost = isfinite(next) ? term - (next - sum) : 0;
  sum = next;
}

extern "C" __global__ void multiply(int rows, const int *rowPtr,
                                    const int *colIdx, const real *values,
                                    const real *x, real *y, real alpha,
                                    real beta) {
  long long i = blockIdx.x * 256ll + threadIdx.x, row = i / WIDTH;
  if (row >= rows)
    return;
  real sum = 0, lost = 0;
  for (int p = rowPtr[row]; p < rowPtr[row + 1]; ++p)
    add(sum, lost, values[p] * x[(long long)colIdx[p] * WIDTH + i % WIDTH]);
  y[i] = beta == 0 ? alpha * sum : alpha * sum + beta * y[i];
}
