//===- NpzWriter.cpp - Saving for scipy.sparse.load_npz -------------------===//

#include "Formats.h"
#include "Npy.h"

#include <zlib.h>

using namespace sparseditto;
using namespace sparseditto::io;

template <typename T>
static std::string_view bytesOf(std::span<const T> elements) {
  return {reinterpret_cast<const char *>(elements.data()),
          elements.size_bytes()};
}

/// Little-endian fields, each as wide as its type.
template <typename... Fields>
static std::string record(Fields... fields) {
  return concat(bytesOf<Fields>({&fields, 1})...);
}

namespace {
/// Stores arrays without compression. Every size and offset is in its Zip64
/// field, so that small files take the same path as those over 4 GiB.
class ZipWriter {
public:
  explicit ZipWriter(const Append &append) : append(append) {}

  void add(std::string_view name, const std::string &header,
           std::string_view elements) {
    uint32_t checksum = 0;
    for (std::string_view piece : {std::string_view(header), elements})
      if (!piece.empty())
        checksum =
            crc32_z(checksum, reinterpret_cast<const Bytef *>(piece.data()),
                    piece.size());
    uint64_t size = header.size() + elements.size();
    // No flags, no compression, and midnight on 1 January 1980.
    std::string common =
        record(kVersion, uint16_t(0), uint16_t(0), uint16_t(0), uint16_t(0x21),
               checksum, kElsewhere, kElsewhere, uint16_t(name.size()));
    std::string extra = record(kZip64Tag, uint16_t(24), size, size, offset);
    directory += concat("PK\1\2", record(kVersion), common,
                        record(uint16_t(extra.size()), uint16_t(0), uint16_t(0),
                               uint16_t(0), uint32_t(0), kElsewhere),
                        name, extra);
    extra = record(kZip64Tag, uint16_t(16), size, size);
    std::string start =
        concat("PK\3\4", common, record(uint16_t(extra.size())), name, extra);
    append(start + header);
    append(elements);
    offset += start.size() + size;
    ++members;
  }

  void finish() {
    uint64_t size = directory.size();
    append(directory);
    append("PK\6\6" + record(uint64_t(44), kVersion, kVersion, uint32_t(0),
                             uint32_t(0), members, members, size, offset));
    append("PK\6\7" + record(uint32_t(0), offset + size, uint32_t(1)));
    append("PK\5\6" + record(uint16_t(0), uint16_t(0), uint16_t(members),
                             uint16_t(members), uint32_t(size), kElsewhere,
                             uint16_t(0)));
  }

private:
  static constexpr uint16_t kVersion = 45, kZip64Tag = 1;
  static constexpr uint32_t kElsewhere = 0xffffffff;

  const Append &append;
  std::string directory;
  uint64_t offset = 0, members = 0;
};
} // namespace

void io::writeNpz(const Append &append, const CsrPattern &pattern,
                  std::string_view values, ElementType type) {
  auto vectorOf = [](std::string_view descr, int64_t count) {
    return npyHeader(descr, {&count, 1});
  };
  ZipWriter zip(append);
  zip.add("indices.npy", vectorOf("<i4", pattern.entries()),
          bytesOf<int32_t>(pattern.colIdx));
  zip.add("indptr.npy", vectorOf("<i4", pattern.rows + 1),
          bytesOf<int32_t>(pattern.rowPtr));
  zip.add("format.npy", npyHeader("|S3", {}), "csr");
  zip.add("shape.npy", vectorOf("<i8", 2),
          record(int64_t(pattern.rows), int64_t(pattern.cols)));
  zip.add("data.npy", vectorOf(concat("<f", sizeOf(type)), pattern.entries()),
          values);
  zip.finish();
}
