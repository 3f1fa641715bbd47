//===- FeatureTable.cpp - The names and meanings of the features ----------===//

#include "sparseditto/Matrix/Features.h"

using namespace sparseditto;

std::span<const FeatureInfo> sparseditto::featureTable() {
  using F = Features;
  static constexpr FeatureInfo table[] = {
      {"rows", &F::rows, "pattern", "number of rows"},
      {"cols", &F::cols, "pattern", "number of columns"},
      {"entries", &F::entries, "pattern", "number of entries"},
      {"mean_row", &F::meanRow, "pattern", "mean entries in a row"},
      {"max_row", &F::maxRow, "pattern", "entries in the longest row"},
      {"row_spread", &F::rowSpread, "pattern",
       "standard deviation of the row lengths over their mean"},
      {"col_spread", &F::colSpread, "pattern",
       "standard deviation of the column lengths over their mean"},
      {"empty_rows", &F::emptyRows, "pattern", "share of rows without entries"},
      {"bandwidth", &F::bandwidth, "pattern",
       "mean columns between an entry and the line from corner to corner"},
      {"tile_reuse", &F::tileReuse, "pattern",
       "entries over distinct columns in 96 neighbouring rows"},
      {"dense_tiles", &F::denseTiles, "pattern",
       "share of entries in tiles of 16 x 16 that are at least a quarter full"},

      {"sell_fill_16", &F::sellFill16, "format",
       "share of places with entries if 16 rows are padded to their longest"},
      {"sell_fill_32", &F::sellFill32, "format", "the same for 32 rows"},
      {"sell_fill_512", &F::sellFill512, "format", "the same for 512 rows"},
      {"block_fill_4", &F::blockFill4, "format",
       "share of places with entries in blocks of 4 x 4"},
      {"block_fill_8", &F::blockFill8, "format", "the same for 8 x 8"},
      {"block_fill_16", &F::blockFill16, "format", "the same for 16 x 16"},
      {"diagonal_fill", &F::diagonalFill, "format",
       "share of places with entries on the used diagonals of 32 rows"},
      {"near_8", &F::near8, "format",
       "share of the entries of 32 rows within 112 columns of their median"},
      {"near_16", &F::near16, "format", "the same within 30,000 columns"},
      {"window_reuse_2", &F::windowReuse2, "format",
       "entries over distinct columns in 2 neighbouring rows"},
      {"window_reuse_3", &F::windowReuse3, "format", "the same in 3 rows"},
      {"window_reuse_4", &F::windowReuse4, "format", "the same in 4 rows"},

      {"width", &F::width, "operator", "number of columns of the result"},
      {"products", &F::products, "operator", "number of multiplications"},
      {"compression", &F::compression, "operator",
       "multiplications for each entry of the result"},
      {"max_products", &F::maxProducts, "operator",
       "multiplications in the heaviest row, for one column if B is dense"},
      {"typical_products", &F::typicalProducts, "operator",
       "the same in the median row, with rows weighted by them"},
      {"rows_over_512", &F::rowsOver512, "operator",
       "share of rows with more than 512 such multiplications"},
      {"rows_over_4k", &F::rowsOver4k, "operator", "the same for 4,096"},
      {"rows_over_32k", &F::rowsOver32k, "operator", "the same for 32,768"},
      {"max_result_row", &F::maxResultRow, "operator",
       "entries in the longest sampled row of the result"},
      {"typical_result_row", &F::typicalResultRow, "operator",
       "entries in its median row, with rows weighted by multiplications"},
      {"typical_span", &F::typicalSpan, "operator",
       "the same for the columns from a row's first entry to its last"},

      {"working_set", &F::workingSet, "hardware",
       "bytes of the operands and the result over L2's; a sparse B counts as "
       "A"},
      {"waves", &F::waves, "hardware",
       "times that the rows fill the GPU, with a thread for 4 entries of the "
       "result and at most a warp a row"}};
  return table;
}
