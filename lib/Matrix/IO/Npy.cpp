//===- Npy.cpp - NumPy's array format -------------------------------------===//

#include "Npy.h"

#include "Limits.h"
#include "Text.h"

#include "sparseditto/Matrix/Half.h"

#include <bit>
#include <cmath>
#include <cstring>

using namespace sparseditto;
using namespace sparseditto::io;

static_assert(std::endian::native == std::endian::little);

namespace {

struct Header {
  std::string descr;
  char kind = 0;
  int32_t width = 0;
  bool bigEndian = false, fortranOrder = false;
  std::vector<int64_t> shape;
  int64_t count = 1;
};

struct Half {
  uint16_t bits;

  explicit operator double() const { return widenHalf(bits, ElementType::F16); }
};

} // namespace

/// The text that follows `'key':` in a Python dictionary, or nothing.
static std::string_view textAfter(std::string_view dictionary,
                                  std::string_view key) {
  size_t at = dictionary.find(':', dictionary.find(concat("'", key, "'")));
  return at == std::string::npos ? "" : trimLeft(dictionary.substr(at + 1));
}

static Result<Header> parseDictionary(std::string text) {
  std::ranges::replace(text, '"', '\'');
  std::string_view descr = textAfter(text, "descr"),
                   order = textAfter(text, "fortran_order"),
                   shape = textAfter(text, "shape");
  if (descr.starts_with('['))
    return fail("structured arrays are not supported");
  Header header = {.fortranOrder = order.starts_with("True")};
  if (!descr.starts_with('\'') || !shape.starts_with('(') ||
      shape.find(')') == std::string::npos ||
      (!header.fortranOrder && !order.starts_with("False")))
    return fail("malformed .npy header ", quote(trim(text)));

  header.descr = descr = descr.substr(1, descr.find('\'', 1) - 1);
  header.bigEndian = descr.starts_with('>');
  if (descr.find_first_of("<>|=") == 0)
    descr.remove_prefix(1);
  if (!descr.empty()) {
    header.kind = descr.front();
    descr.remove_prefix(1);
  }
  constexpr int64_t kMaxWidth = 1024;
  if (!takePlainIndex(descr, 0, kMaxWidth, header.width) || !descr.empty())
    header.width = 0;

  // Python 2 wrote 3L.
  std::string extents(shape.substr(1, shape.find(')') - 1));
  std::ranges::replace_if(
      extents, [](char c) { return c == ',' || c == 'L'; }, ' ');
  constexpr int64_t kMaxCount = int64_t(1) << 48;
  int64_t bound = 1;
  for (std::string_view word : splitWords(extents)) {
    SD_ASSIGN(int64_t extent, parseCount(word, "extent"));
    if (extent > kMaxCount / bound)
      return fail("the shape ", quote(shape.substr(0, shape.find(')') + 1)),
                  " is too large");
    bound *= std::max<int64_t>(extent, 1);
    header.count *= extent;
    header.shape.push_back(extent);
  }
  constexpr size_t kMaxDimensions = 64;
  if (header.shape.size() > kMaxDimensions)
    return fail("the array has more than ", kMaxDimensions, " dimensions");
  return header;
}

static Result<std::string> readHeaderBytes(Stream &stream, size_t count) {
  std::string bytes(count, '\0');
  SD_ASSIGN(size_t found, stream.read(bytes));
  if (found != count)
    return fail("the .npy file is truncated");
  return bytes;
}

static Result<Header> readHeader(Stream &stream) {
  SD_ASSIGN(std::string_view magic, stream.peek(kNpyMagic.size()));
  if (magic != kNpyMagic)
    return fail("not a NumPy .npy file");
  SD_ASSIGN(std::string prefix, readHeaderBytes(stream, kNpyMagic.size() + 2));
  int version = uint8_t(prefix[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    return fail(".npy version ", version, " is not supported");
  SD_ASSIGN(std::string lengthBytes,
            readHeaderBytes(stream, version == 1 ? 2 : 4));
  uint32_t length = 0;
  std::memcpy(&length, lengthBytes.data(), lengthBytes.size());
  if (length > kMaxLineBytes)
    return fail("the .npy header is longer than ", kMaxLineBytes, " bytes");
  SD_ASSIGN(std::string dictionary, readHeaderBytes(stream, length));
  return parseDictionary(std::move(dictionary));
}

static Status expectEnd(Stream &stream) {
  SD_ASSIGN(std::string_view rest, stream.peek(1));
  if (!rest.empty())
    return fail("there is more data than the .npy header promises");
  return ok();
}

template <typename Stored, typename T>
static Status readAs(Stream &stream, const Header &header,
                     std::vector<T> &elements) {
  SD_TRY(checkMemory(header.count * int64_t(sizeof(T)) *
                         (header.fortranOrder ? 2 : 1),
                     concat("an array of ", header.count, " elements")));
  stream.exempt(header.count * header.width);
  // Reserving touches no page, so a header that lies costs nothing.
  elements.reserve(header.count);
  char buffer[1 << 16];
  while (size_t missing = header.count - elements.size()) {
    size_t wanted = std::min(sizeof(buffer), missing * sizeof(Stored));
    SD_ASSIGN(size_t found, stream.read({buffer, wanted}));
    if (found != wanted)
      return fail("the header promises ", header.count,
                  " elements, but the file has ",
                  elements.size() + found / sizeof(Stored));
    for (char *bytes = buffer; bytes != buffer + found;
         bytes += sizeof(Stored)) {
      if (header.bigEndian)
        std::reverse(bytes, bytes + sizeof(Stored));
      Stored stored;
      std::memcpy(&stored, bytes, sizeof(Stored));
      auto value = double(stored);
      if constexpr (std::is_same_v<Stored, long double>)
        if (std::isinf(value) != std::isinf(stored) ||
            (value == 0) != (stored == 0))
          return fail("element ", elements.size(),
                      value == 0 ? " underflows f64" : " overflows f64");
      if constexpr (std::is_integral_v<T>)
        if (!(std::abs(value) <= INT32_MAX) || T(value) != value)
          return fail("element ", elements.size(),
                      " is not a whole number below 2^31");
      elements.push_back(T(value));
    }
  }
  return expectEnd(stream);
}

template <typename T>
static Status readElements(Stream &stream, const Header &header,
                           std::vector<T> &elements) {
  using Reader = Status (*)(Stream &, const Header &, std::vector<T> &);
  struct Type {
    char kind;
    int32_t width;
    Reader read;
  };
  static constexpr Type kTypes[] = {
      {'b', 1, readAs<uint8_t>},
      {'u', 1, readAs<uint8_t>},
      {'u', 2, readAs<uint16_t>},
      {'u', 4, readAs<uint32_t>},
      {'u', 8, readAs<uint64_t>},
      {'i', 1, readAs<int8_t>},
      {'i', 2, readAs<int16_t>},
      {'i', 4, readAs<int32_t>},
      {'i', 8, readAs<int64_t>},
      {'f', 2, readAs<Half>},
      {'f', 4, readAs<float>},
      {'f', 8, readAs<double>},
      {'f', sizeof(long double), readAs<long double>}};
  for (const Type &type : kTypes)
    if (type.kind == header.kind && type.width == header.width)
      return type.read(stream, header, elements);
  if (header.kind == 'c')
    return fail("complex values are not supported");
  return fail("the element type ", quote(header.descr),
              " is not a real number type");
}

template <typename T>
static std::vector<T> toRowMajor(const std::vector<T> &elements,
                                 std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size(), 1), index(shape.size(), 0);
  for (size_t axis = 1; axis < shape.size(); ++axis)
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  std::vector<T> result(elements.size());
  int64_t from = 0;
  for (T &element : result) {
    element = elements[from];
    for (size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis])
        break;
      from -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

template <typename T>
Result<NpyArray<T>> io::readNpy(Stream &stream) {
  SD_ASSIGN(Header header, readHeader(stream));
  NpyArray<T> array = {.shape = header.shape, .isBoolean = header.kind == 'b'};
  SD_TRY(readElements(stream, header, array.elements));
  if (header.fortranOrder)
    array.elements = toRowMajor(array.elements, array.shape);
  return array;
}

template Result<NpyArray<double>> io::readNpy(Stream &);
template Result<NpyArray<int32_t>> io::readNpy(Stream &);

Result<std::string> io::readNpyString(Stream &stream) {
  SD_ASSIGN(Header header, readHeader(stream));
  if ((header.kind != 'S' && header.kind != 'U') || header.count != 1)
    return fail("expected one string, found the type ", quote(header.descr));
  SD_ASSIGN(std::string text,
            readHeaderBytes(stream, size_t(header.width) *
                                        (header.kind == 'U' ? 4 : 1)));
  SD_TRY(expectEnd(stream));
  // Without its zeros, ASCII is the same in UTF-32 of either byte order.
  std::erase(text, '\0');
  return text;
}

std::string io::npyHeader(std::string_view descr,
                          std::span<const int64_t> shape) {
  std::string text =
      concat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (");
  for (size_t axis = 0; axis < shape.size(); ++axis)
    text += concat(axis == 0 ? "" : ", ", shape[axis]);
  text += shape.size() == 1 ? ",), }" : "), }";
  constexpr size_t kPrefixBytes = 10, kAlignment = 64;
  text.append(kAlignment - 1 - (kPrefixBytes + text.size()) % kAlignment, ' ');
  text += '\n';
  return concat(kNpyMagic, '\1', '\0', char(text.size() % 256),
                char(text.size() / 256), text);
}
