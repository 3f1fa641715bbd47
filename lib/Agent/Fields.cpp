//===- Fields.cpp - A design's fields as numbers --------------------------===//

#include "Fields.h"

using namespace sparseditto;

template <auto Member>
static int read(const Tuple &t) {
  return int(t.*Member);
}

std::span<const FieldInfo> sparseditto::fieldTable() {
  using T = Tuple;
  static constexpr FieldInfo table[] = {
      {"layout", read<&T::layout>},
      {"index", read<&T::index>},
      {"order", read<&T::order>},
      {"sort", read<&T::sort>},
      {"panel", read<&T::panel>},
      {"block_rows", read<&T::blockRows>},
      {"block_cols", read<&T::blockCols>},
      {"run", read<&T::run>},
      {"split", read<&T::split>},
      {"team", read<&T::team>},
      {"cut", read<&T::cut>},
      {"streams", read<&T::streams>},
      {"flow", read<&T::flow>},
      {"combine", read<&T::combine>},
      {"accumulator", read<&T::accumulator>},
      {"wide_sums", read<&T::wideSums>},
      {"stash", read<&T::stash>},
      {"block", read<&T::block>},
      {"cluster", read<&T::cluster>},
      {"lanes", read<&T::lanes>},
      {"vector", read<&T::vector>},
      {"unroll", read<&T::unroll>},
      {"occupancy", read<&T::occupancy>},
      {"cache", read<&T::cache>},
      {"keep", read<&T::keep>},
      {"stream_result", read<&T::streamResult>},
      {"prefetch", read<&T::prefetch>},
      {"lookahead", read<&T::lookahead>},
      {"overlap", read<&T::overlap>},
      {"table", read<&T::table>},
      {"window", read<&T::window>},
      {"copies", read<&T::copies>},
      {"exchange", read<&T::exchange>},
      {"upto", read<&T::upto>}};
  return table;
}

/// What it counts to add, drop or replace a part.
static constexpr int kWholePart = 3;

static int countFrom(std::span<const Tuple> a, std::span<const Tuple> b) {
  if (a.empty() || b.empty())
    return kWholePart * int(a.size() + b.size());
  int own = 0;
  for (const FieldInfo &field : fieldTable())
    own += field.read(a[0]) != field.read(b[0]);
  int count = own + countFrom(a.subspan(1), b.subspan(1));
  if (a.size() < b.size())
    std::swap(a, b);
  if (own && a.size() > b.size())
    count = std::min(count, kWholePart + countFrom(a.subspan(1), b));
  return count;
}

int sparseditto::countDifferences(const Design &a, const Design &b) {
  return countFrom(a, b);
}
