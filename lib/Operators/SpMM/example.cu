/* plan
any pattern
settings:
  BLOCK = 256 in 128, 256, 512
bind:
  a = pack(csr)
call:
  multiply<<<(rows * WIDTH + BLOCK - 1) / BLOCK, BLOCK>>>(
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
                                    const sd::Operand *x, sd::Output *y,
                                    real alpha, real beta) {
  long long i = sd::wide(blockIdx.x) * BLOCK + threadIdx.x, row = i / WIDTH;
  if (row >= rows)
    return;
  real sum = 0, lost = 0;
  for (int p = rowPtr[row]; p < rowPtr[row + 1]; ++p)
    add(sum, lost, values[p] * x[(long long)colIdx[p] * WIDTH + i % WIDTH]);
  y[i] = sd::Output(beta == 0 ? alpha * sum : alpha * sum + beta * y[i]);
}
