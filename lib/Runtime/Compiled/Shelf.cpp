//===- Shelf.cpp - Packed matrices that wait for the next call ------------===//

#include "Shelf.h"

#include "sparseditto/Support/Memory.h"

#include <algorithm>

using namespace sparseditto;

static constexpr size_t kMostDropped = 1024;

Shelf::Source::Source(const StoredMatrix &stored, int64_t form,
                      std::string_view plan)
    : bytes(1), sizes{form, stored.rows, stored.cols, stored.valueCount} {
  int64_t parts = 1;
  for (const StoredLevel &level : stored.levels) {
    sizes.insert(sizes.end(),
                 {int64_t(level.format.kind), int64_t(level.format.dimension),
                  level.format.scale, level.format.perParent, level.size});
    if (level.format.kind == LevelKind::Batch)
      parts = level.size;
    for (const IndexArray &array : {level.positions, level.coordinates}) {
      sizes.insert(sizes.end(), {array.count, array.stride, array.bytes});
      if (int64_t count = parts * array.count; count > 0)
        bytes.emplace_back(static_cast<const char *>(array.data),
                           ((count - 1) * array.stride + 1) * array.bytes);
    }
  }
  bytes[0] = {reinterpret_cast<const char *>(sizes.data()), 8 * sizes.size()};
  bytes.push_back(plan);
}

Shelf::Node Shelf::take(const Source &source) {
  auto found = std::ranges::find_if(idle, [&](const Node &node) {
    return std::ranges::equal(node.mapped().origin->pattern, source.bytes);
  });
  if (found == idle.end())
    return {};
  Node node = std::move(*found);
  idle.erase(found);
  return node;
}

void Shelf::admit(PackedMatrix &matrix, const Source &source, int64_t site) {
  size_t hash = 0, size = 0;
  for (std::string_view array : source.bytes) {
    hash = 31 * hash + std::hash<std::string_view>()(array);
    size += array.size();
  }
  // With its values, and as much again for the program.
  if (!checkMemory(int64_t(6 * size), "a copy of the matrix"))
    return;
  Site &own = sites[site];
  own.room += int64_t(std::erase(own.dropped, hash));
  matrix.origin = {site, hash, {source.bytes.begin(), source.bytes.end()}};
}

Status Shelf::put(Node node) {
  PackedMatrix &matrix = node.mapped();
  int64_t site = matrix.origin->site, count = 0;
  Site &own = sites[site];
  SD_ASSIGN(int64_t free, matrix.device.freeBytes());
  idle.push_front(std::move(node));
  // The shelf takes about a quarter of what the program leaves, at most.
  int64_t room = free / 3;
  for (auto next = idle.begin(); next != idle.end();) {
    const PackedMatrix &other = next->mapped();
    bool isExtra = other.origin->site == site && ++count > own.room;
    if (isExtra)
      own.dropped.push_back(other.origin->hash);
    // Its layout and a generic one or its CSR arrays, and their tables of rows.
    int64_t bytes = 2 * other.bytesMoved(0) + 16 * other.matrix().rows();
    bool stays = !isExtra && bytes <= room;
    room -= stays ? bytes : 0;
    next = stays ? std::next(next) : idle.erase(next);
  }
  while (own.dropped.size() > kMostDropped)
    own.dropped.pop_front();
  return ok();
}
