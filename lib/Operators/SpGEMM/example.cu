/* plan
count:
  lengths = alloc(rows * 4)
  merge<<<(rows + 127) / 128, 128>>>(rows, aRowPtr, aColIdx, aValues,
      bRowPtr, bColIdx, bValues, lengths, cRowPtr, 0, 0)
  scan<<<1, 1>>>(rows, lengths, cRowPtr, mailbox)
  entries = receive()
call:
  merge<<<(rows + 127) / 128, 128>>>(rows, aRowPtr, aColIdx, aValues,
      bRowPtr, bColIdx, bValues, lengths, cRowPtr, cColIdx, cValues)
*/
// Kahan's addition, for sums of any length. `lost` starts as 0.
__device__ void add(real &sum, real &lost, real term) {
  real next = sum + (term += lost);
  lost = isfinite(next) ? term - (next - sum) : 0;
  sum = next;
}

// A thread finds the columns of a row in turn. Without `cColIdx` it counts.
extern "C" __global__ void
merge(int rows, const int *aRowPtr, const int *aColIdx, const real *aValues,
      const int *bRowPtr, const int *bColIdx, const real *bValues, int *lengths,
      const long long *cRowPtr, int *cColIdx, real *cValues) {
  int row = blockIdx.x * 128 + threadIdx.x;
  if (row >= rows)
    return;
  for (int length = 0, last = -1;; ++length) {
    int next = 0x7fffffff;
    real sum = 0, lost = 0;
    for (int p = aRowPtr[row]; p < aRowPtr[row + 1]; ++p) {
      int q = bRowPtr[aColIdx[p]], end = bRowPtr[aColIdx[p] + 1];
      while (q < end && bColIdx[q] <= last)
        ++q;
      if (q == end || bColIdx[q] > next)
        continue;
      if (bColIdx[q] < next)
        sum = lost = 0;
      add(sum, lost, aValues[p] * bValues[q]);
      next = bColIdx[q];
    }
    if (next == 0x7fffffff) {
      lengths[row] = length;
      return;
    }
    if (cColIdx) {
      cColIdx[cRowPtr[row] + length] = next;
      cValues[cRowPtr[row] + length] = sum;
    }
    last = next;
  }
}

extern "C" __global__ void scan(int rows, const int *lengths,
                                long long *cRowPtr,
                                volatile long long *mailbox) {
  long long total = cRowPtr[0] = 0;
  for (int row = 0; row < rows; ++row)
    cRowPtr[row + 1] = total += lengths[row];
  mailbox[0] = total;
}
