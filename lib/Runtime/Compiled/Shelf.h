//===- Shelf.h - Packed matrices that wait for the next call ----*- C++ -*-===//
//
// A function may get the same matrix in every call, or the same pattern with
// other values, and nothing in its IR can promise that. So a matrix that is
// kept has a copy of the arrays that it was packed from, to compare.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_SHELF_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_SHELF_H

#include "PackedMatrix.h"

#include <deque>
#include <list>

namespace sparseditto {

class Shelf {
public:
  /// A matrix keeps its address as it moves between the shelf and its handle.
  using Node = std::map<int64_t, PackedMatrix>::node_type;
  using Bytes = std::vector<std::string_view>;

  /// All that decides on a layout, as views of the arguments.
  class Source {
  public:
    Source(const StoredMatrix &stored, int64_t form, std::string_view plan);
    Source(const Source &) = delete;
    Bytes bytes;

  private:
    std::vector<int64_t> sizes;
  };

  /// An empty node if there is no such matrix.
  Node take(const Source &source);
  /// `matrix` has just been packed at `site`, which stands for an op.
  void admit(PackedMatrix &matrix, const Source &source, int64_t site);
  /// No work may still use the matrix. Others may have to go.
  Status put(Node node);
  bool empty() const { return idle.empty(); }
  void clear() { idle.clear(); }

private:
  /// An op that always gets new patterns keeps only the last. It gets room for
  /// one more whenever a pattern returns that it has had to drop.
  struct Site {
    int64_t room = 1;
    std::deque<size_t> dropped;
  };

  /// The one that was used last comes first.
  std::list<Node> idle;
  std::map<int64_t, Site> sites;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_SHELF_H
