//===- PackerTable.cpp - What each packer takes and gives -----------------===//

#include "sparseditto/Runtime/PackerTable.h"

#include <algorithm>

using namespace sparseditto;
using Parameters = std::vector<PackerParameter>;
using Results = std::vector<PackerResult>;

template <typename Item>
static std::vector<Item>
joined(std::initializer_list<std::vector<Item>> lists) {
  std::vector<Item> all;
  for (const std::vector<Item> &list : lists)
    all.insert(all.end(), list.begin(), list.end());
  return all;
}

static std::vector<PackerInfo> listMatrixPackers() {
  const Parameters ofRows = {
      {"shortest", "it takes the rows of at least so many entries", 0},
      {"longest", "and of at most so many", INT32_MAX},
      {"clustered", "1 puts rows with similar columns together", 0},
      {"implicit_rows", "1 lists no rows, which must then follow each other",
       0},
      {"block_rows", "the rows of a block, which has one index", 1},
      {"block_cols", "its columns", 1},
      {"value_bytes", "2 for values of 16 bits, if the task has them",
       kValueSize}};
  const Parameters ofSlices = {
      {"slots", "the places side by side in a slice", 32},
      {"streams", "the rows that a slot has at once", 1},
      {"run", "the cells of one row that a slot has in a step", 1},
      {"index", "the number of a SliceIndex", 0}};
  const Parameters ofAtomics = {
      {"depth", "the most additions for a term; longer rows get several sums"},
      {"defer_all", "1 gives every row sums in the workspace"}};
  const Parameters ofShares = {{"cut", "the cells of each slot", 8}};
  const Results values = {{"valueBase", "its first place in `values`"}};
  const Results slices = {
      {"sliceCount", "the slices"},
      {"indices", "a column code for each cell"},
      {"windows", "with delta codes, a DeltaWindow for each slice"},
      {"far", "the columns that those codes cannot reach"}};
  const Results atomics = {
      {"atomicRowCount", "the length of `atomicRows`"},
      {"atomicRows",
       "the rows of y that pieces add to, so they must be scaled first"},
      {"sumCount", "the sums in a workspace; target `rows` + i is sum i"},
      {"deferredRowCount", "the rows that have such sums"},
      {"deferredRows",
       "an int4 for each: the row, its first sum and its sums"}};
  return {
      {"csr",
       "The matrix as it came. Columns rise within a row.",
       {},
       joined<PackerResult>(
           {values,
            {{"rowPtr", "the first entry of each row, and the end"},
             {"colIdx", "the column of each entry"}}})},
      {"csc", "The same by columns.", ofAtomics,
       joined<PackerResult>(
           {values,
            {{"colPtr", "the first entry of each column, and the end"},
             {"rowIdx", "the row or other target of each entry"},
             {"longestRow", "its entries"}},
            atomics})},
      {"gaps",
       "No entries, but which rows lack some.",
       {},
       {{"gaps", "a bit for each row that is not full"}}},
      {"sell",
       "Slices of rows, one for each warp. Each row gets the smallest team of "
       "slots with which none has more than `cut` cells. Rows that are too "
       "long "
       "for a warp come first and get several, or with `atomic` are cut into "
       "pieces. With the usual parameters, lane i of a slice has the row "
       "`rows[firstRow + i]`, and in step t the column `indices[32 * t + i]` "
       "and "
       "the value `values[32 * t + i]`.",
       joined<PackerParameter>(
           {ofRows,
            ofSlices,
            {{"cut",
              "the most cells of a slot; 0 makes all slices alike, which is "
              "ELL",
              1 << 16},
             {"team", "the fewest slots for a row", 1},
             {"sort", "it sorts the rows by length, within windows of so many",
              0},
             {"panel",
              "it cuts all rows at multiples of this column; needs `atomic`",
              0},
             {"warps",
              "those of a block or cluster, which may share a long row", 1},
             {"atomic", "1 if the pieces of a row meet through atomics", 0},
             {"staging_blocks",
              "the blocks that keep a panel of x in shared memory", 0},
             {"patience", "1 shares a long row among blocks sooner than 2"},
             {"head", "the first steps of every slice, whose place follows "
                      "from its number"}},
            ofAtomics}),
       joined<PackerResult>(
           {values,
            slices,
            {{"slices", "a SellSlice for each"},
             {"rows", "the rows or other targets, unless they are implicit"},
             {"joinCount", "the clusters that work on long rows"},
             {"joins", "a SellJoin for each"},
             {"partialCount", "the partial sums that they need"},
             {"panelWidth", "the columns of a panel"},
             {"shareCount", "the blocks that stage one"},
             {"shares", "a PanelShare for each"},
             {"steps", "in ELL, those of every slice"},
             {"blockRowCount", "in ELL, the rows of blocks"}},
            atomics}),
       {"SliceFormat.h"}},
      {"coo",
       "Every slot gets `cut` consecutive entries, each with its row.",
       joined<PackerParameter>({ofRows, ofSlices, ofShares, ofAtomics}),
       joined<PackerResult>(
           {values,
            slices,
            {{"cellRows",
              "the target of each cell, interleaved like 32-bit indices"}},
            atomics}),
       {"SliceFormat.h"}},
      {"segments",
       "Every slot gets `cut` consecutive cells, wherever rows end. A slice "
       "holds "
       "whole rows, and an empty row takes one hole.",
       joined<PackerParameter>({ofRows, ofSlices, ofShares}),
       joined<PackerResult>(
           {values,
            slices,
            {{"flags",
              "a word for each slot, with a bit for each cell that ends a row"},
             {"firstRows",
              "the first row of each slice, or its place in `rows`"},
             {"rows", "the rows, unless they are implicit"}}}),
       {"SliceFormat.h"}},
      {"tiles",
       "Windows of rows, in chunks of columns, for tensor cores.",
       joined<PackerParameter>(
           {ofRows,
            {{"height", "the rows of a window", 8},
             {"steps", "those of a round", 1},
             {"warps", "those of a block", 4},
             {"sharers", "the warps that take turns at a window", 1},
             {"bitmap", "1 leaves out the units without an entry", 0},
             {"warpgroups",
              "1 lets four windows go through all columns together", 0},
             {"panel", "the most columns of a chunk", 64},
             {"pitch", "the bytes of a row of x in shared memory"},
             {"room", "the most bytes of a chunk there", 48 << 10},
             {"loose", "the most entries of a row that are left to FMAs", 0},
             {"blocks", "unless it is 0, about so many blocks share the chunks",
              0}}}),
       joined<PackerResult>(
           {values,
            {{"blockCount", "the blocks"},
             {"chunks", "a TileChunk for each chunk"},
             {"columns", "`panel` for each chunk, filled up with -1"},
             {"records", "those of all chunks"},
             {"rows", "those of each block, filled up with -1"},
             {"stageBytes", "the shared memory that the largest chunk needs"},
             {"mostRounds", "of any warp"},
             {"longestRow", "its entries"},
             {"pieces", "with `blocks`, a TilePiece for each"},
             {"partialCount", "the blocks that share their rows"},
             {"joinCount", "the groups of those"},
             {"joins", "the TilePiece of the first of each"},
             {"loose", "a LooseEntries for each window"},
             {"looseColumns", "their columns"}}}),
       {"SliceFormat.h", "TileFormat.h"}}};
}

static std::vector<PackerInfo> listProductPackers() {
  return {
      {"pairs",
       "A list of the products, sorted by the entry of C that they add to.",
       {{"cut", "the products of each lane", 4},
        {"run", "those of them that follow each other in sorted order", 1},
        {"staged", "if it is given, chunks are staged; `cut` and `run` are "
                   "then both 4 or 8"}},
       {{"chunks", "their number"},
        {"pieces", "those of all entries that are longer than a chunk"},
        {"descriptors", "DescriptorWords for each chunk"},
        {"records", "those of all chunks"},
        {"wide", "entries of A that do not fit in a record"},
        {"stretches", "for staged chunks, in place of `wide`"}},
       {"PairFormat.h"}},
      {"places",
       "For each product, its place in its row of C. Rows that are alike share "
       "them.",
       {{"bytes", "those of a place, 1 or 2", 2}},
       {{"places", "by entries of A and then of B"},
        {"starts", "where each row's are"},
        {"longestRow", "the most entries in a row of A"},
        {"longestResult", "the same of C"}}},
      {"panels",
       "The rows of C in panels of columns, each with its steps.",
       {{"panel", "its columns", 1024}},
       {{"itemCount", "the items"},
        {"items", "ItemWords for each"},
        {"steps", "their lists"},
        {"sourceCount", "the slots"},
        {"sources", "the entry of B in each"},
        {"places", "its column in the panel"},
        {"longestRow", "the most entries in a row of A"}},
       {"PanelFormat.h"}},
      {"patches",
       "Groups of rows of C, in patches of columns that a warp keeps in "
       "registers.",
       {{"rows", "the most of a group", 4},
        {"masks", "the words of columns in a patch, 1 or 2", 1},
        {"clustered", "1 groups rows with similar columns", 0},
        {"team", "the most warps for a patch", 1},
        {"cut", "the steps beyond which a patch gets several", 64}},
       {{"shareCount", "the shares"},
        {"joinedShares", "those that belong to a team"},
        {"shares", "ShareWords for each"},
        {"targets", "where their sums go"},
        {"steps", "two words for each step"},
        {"masks", "its columns"},
        {"sources", "lines of entries of A"}},
       {"PatchFormat.h"}},
      {"levels",
       "A triangle in the order of its levels. Its arrays have no prefix, and "
       "are "
       "among the names of the section `call`.",
       {{"run", "the places of a cell", 1},
        {"vector",
         "the workspace has room for a multiple of so many right-hand sides",
         1},
        {"group", "the neighbouring rows that may share a level", 1}},
       {},
       {"LevelFormat.h"}}};
}

std::span<const PackerInfo> sparseditto::packerTable() {
  static const auto all = joined({listMatrixPackers(), listProductPackers()});
  return all;
}

const PackerInfo *sparseditto::findPacker(std::string_view name) {
  auto found = std::ranges::find(packerTable(), name, &PackerInfo::name);
  return found == packerTable().end() ? nullptr : &*found;
}

const PackerParameter *
PackerInfo::findParameter(std::string_view wanted) const {
  auto found = std::ranges::find(parameters, wanted, &PackerParameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

bool PackerInfo::gives(std::string_view result) const {
  return std::ranges::count(results, result, &PackerResult::name);
}
