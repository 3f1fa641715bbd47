//===- Compression.cpp - gzip, bzip2, xz and zstd -------------------------===//

// libarchive has filters for these, but they would let a damaged file pass as
// another matrix: gzip's ignores the checksum, and bzip2's takes a damaged
// frame header for the end.

#include "Limits.h"
#include "Stream.h"

#include <algorithm>
#include <bit>
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

using namespace sparseditto;
using namespace sparseditto::io;
using namespace std::string_view_literals;

/// The most that a frame's header may ask for its dictionary. No preset of xz
/// or zstd needs more than the floor.
static uint64_t dictionaryLimit() {
  return std::max(availableMemory(), 128 * kMiB);
}

namespace {

struct Step {
  size_t inputLeft, outputLeft;
  bool endsFrame;
};

/// Drives a codec over one frame or more, as `cat a.gz b.gz` and parallel
/// compressors write them. Codec::startFrame returns false if it cannot get its
/// memory.
template <typename Codec>
class Decompressor final : public Stream {
public:
  explicit Decompressor(StreamPtr packed)
      : Stream(packed.get()), packed(std::move(packed)) {}

private:
  Result<size_t> produce(std::span<char> output) override {
    // zlib and bzip2 count in 32 bits.
    output = output.first(std::min<size_t>(output.size(), kMiB));
    while (true) {
      if (pending.empty()) {
        SD_ASSIGN(size_t count, packed->read(buffer));
        pending = std::span(buffer).first(count);
      }
      if (!inFrame) {
        if (pending.empty())
          return 0;
        // Tape blocking and xz pad the end of a frame with zeros.
        if (pending[0] == 0) {
          pending = pending.subspan(1);
          continue;
        }
        if (!codec.startFrame())
          return fail("not enough memory to unpack ", Codec::kName, " data");
      }
      bool starved = pending.empty();
      Result<Step> done = codec.step(pending, output);
      if (!done)
        return fail("the ", Codec::kName, " data is damaged: ", done.message());
      pending = pending.last(done->inputLeft);
      inFrame = !done->endsFrame;
      if (done->outputLeft < output.size())
        return output.size() - done->outputLeft;
      if (starved && inFrame)
        return fail("the ", Codec::kName, " data is truncated");
    }
  }

  StreamPtr packed;
  Codec codec;
  char buffer[1 << 15];
  std::span<char> pending;
  bool inFrame = false;
};

/// zlib, bzip2 and liblzma give their buffers the same names.
template <typename State>
void setBuffers(State &state, std::span<char> input, std::span<char> output) {
  state.next_in = reinterpret_cast<decltype(state.next_in)>(input.data());
  state.avail_in = input.size();
  state.next_out = reinterpret_cast<decltype(state.next_out)>(output.data());
  state.avail_out = output.size();
}

struct Gzip {
  static constexpr char kName[] = "gzip";
  ~Gzip() { inflateEnd(&state); }
  bool startFrame() {
    constexpr int kExpectGzipHeader = 16;
    inflateEnd(&state);
    return inflateInit2(&state, MAX_WBITS + kExpectGzipHeader) == Z_OK;
  }
  Result<Step> step(std::span<char> input, std::span<char> output) {
    setBuffers(state, input, output);
    int code = inflate(&state, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
      return fail(state.msg ? state.msg : zError(code));
    return Step{state.avail_in, state.avail_out, code == Z_STREAM_END};
  }

  z_stream state = {};
};

struct Bzip2 {
  static constexpr char kName[] = "bzip2";
  ~Bzip2() { BZ2_bzDecompressEnd(&state); }
  bool startFrame() {
    BZ2_bzDecompressEnd(&state);
    return BZ2_bzDecompressInit(&state, /*verbosity=*/0, /*small=*/0) == BZ_OK;
  }
  Result<Step> step(std::span<char> input, std::span<char> output) {
    setBuffers(state, input, output);
    int code = BZ2_bzDecompress(&state);
    if (code != BZ_OK && code != BZ_STREAM_END)
      return fail("it fails its integrity check");
    return Step{state.avail_in, state.avail_out, code == BZ_STREAM_END};
  }

  bz_stream state = {};
};

struct Xz {
  static constexpr char kName[] = "xz";
  ~Xz() { lzma_end(&state); }
  bool startFrame() {
    return lzma_stream_decoder(&state, limit, /*flags=*/0) == LZMA_OK;
  }
  Result<Step> step(std::span<char> input, std::span<char> output) {
    setBuffers(state, input, output);
    lzma_ret code = lzma_code(&state, LZMA_RUN);
    if (code == LZMA_MEM_ERROR || code == LZMA_MEMLIMIT_ERROR)
      return fail("its dictionary does not fit in memory");
    if (code != LZMA_OK && code != LZMA_STREAM_END && code != LZMA_BUF_ERROR)
      return fail("it fails its integrity check");
    return Step{state.avail_in, state.avail_out, code == LZMA_STREAM_END};
  }

  lzma_stream state = LZMA_STREAM_INIT;
  uint64_t limit = dictionaryLimit();
};

struct Zstd {
  static constexpr char kName[] = "zstd";
  ~Zstd() { ZSTD_freeDCtx(state); }
  bool startFrame() {
    // The default refuses what `zstd --long=31` writes.
    return state && !ZSTD_isError(ZSTD_DCtx_setParameter(
                        state, ZSTD_d_windowLogMax, windowBits));
  }
  Result<Step> step(std::span<char> input, std::span<char> output) {
    ZSTD_inBuffer in = {input.data(), input.size(), 0};
    ZSTD_outBuffer out = {output.data(), output.size(), 0};
    size_t code = ZSTD_decompressStream(state, &out, &in);
    if (ZSTD_isError(code))
      return fail(ZSTD_getErrorName(code));
    return Step{in.size - in.pos, out.size - out.pos, code == 0};
  }

  ZSTD_DCtx *state = ZSTD_createDCtx();
  int windowBits = std::min<int>(31, std::bit_width(dictionaryLimit()) - 1);
};

} // namespace

Result<StreamPtr> io::decompress(StreamPtr stream) {
  for (int layers = 0; layers <= kMaxNesting; ++layers) {
    SD_ASSIGN(std::string_view head, stream->peek(10));
    if (head.starts_with("\x1f\x8b"))
      stream = std::make_unique<Decompressor<Gzip>>(std::move(stream));
    else if (head.starts_with("BZh") && head.ends_with("1AY&SY"))
      stream = std::make_unique<Decompressor<Bzip2>>(std::move(stream));
    else if (head.starts_with("\xfd\x37zXZ\0"sv))
      stream = std::make_unique<Decompressor<Xz>>(std::move(stream));
    // pzstd starts with a skippable frame.
    else if (head.starts_with("\x28\xb5\x2f\xfd") ||
             head.starts_with("\x50\x2a\x4d\x18"))
      stream = std::make_unique<Decompressor<Zstd>>(std::move(stream));
    else
      return stream;
  }
  return fail("it is compressed more than ", kMaxNesting, " times over");
}
