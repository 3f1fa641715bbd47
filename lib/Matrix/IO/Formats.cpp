//===- Formats.cpp - Which reader a file needs ----------------------------===//

#include "Formats.h"

#include "Npy.h"
#include "Text.h"

#include <filesystem>

using namespace sparseditto;
using namespace sparseditto::io;
namespace fs = std::filesystem;

/// The name in lower case, without the extensions of compression.
static fs::path plainName(std::string_view name) {
  fs::path path = toLower(name);
  while (isOneOf(path.extension().native(), {".gz", ".bz2", ".xz", ".zst"}))
    path.replace_extension();
  return path;
}

static Result<CsrMatrix> readText(Stream &stream, std::string_view name) {
  SD_ASSIGN(LineReader reader, LineReader::open(stream));
  std::string_view head = reader.ahead();
  if (head.empty())
    return fail("the file is empty");
  if (isHarwellBoeing(head))
    return readHarwellBoeing(reader);
  if (isMatrixMarket(head))
    return readMatrixMarket(reader);
  if (head.starts_with("MATLAB "))
    return fail("MATLAB files are not supported; use Matrix Market");
  if (head.substr(0, 512).find('\0') != std::string::npos)
    return fail(
        "it is neither text nor a binary format that holds a sparse matrix");
  if (isSmtx(head))
    return readSmtx(reader);
  // What is left has no signature. A .tns file looks just like a weighted edge
  // list, and a file with a damaged header must not pass for one.
  std::string extension = plainName(name).extension();
  if (extension == ".tns")
    return readTns(reader);
  if (isOneOf(extension, {".mtx", ".mm"}))
    return readMatrixMarket(reader);
  if (isOneOf(extension,
              {".rb", ".hb", ".rua", ".rsa", ".rra", ".pua", ".psa"}))
    return readHarwellBoeing(reader);
  if (extension == ".smtx")
    return readSmtx(reader);
  return readEdgeList(reader);
}

/// Notes for people, and what macOS and editors slip into archives.
static bool isClutter(const fs::path &member) {
  std::string name = member.filename();
  return name.starts_with('.') || name.starts_with("readme") ||
         name.starts_with("licen") || name.ends_with(".md");
}

/// Reads an archive's only file or, as in SuiteSparse's archives, where
/// right-hand sides and coordinates come along, the one named after its folder.
static Result<CsrMatrix> readOneMember(Archive &archive, int depth) {
  Result<CsrMatrix> matrix = fail("the archive holds no matrix");
  std::string chosen, rival;
  int chosenRank = 0;
  for (bool more = true; more;) {
    const std::string &name = archive.memberName();
    fs::path member = plainName(name);
    int rank = isClutter(member)                                  ? 0
               : member.stem() == member.parent_path().filename() ? 2
                                                                  : 1;
    if (rank > chosenRank) {
      chosen = name;
      chosenRank = rank;
      rival.clear();
      // The earlier choice frees its memory first.
      matrix = CsrMatrix();
      matrix = readAnyFormat(archive.openMember(), name, depth + 1);
      if (!matrix)
        matrix = fail("member ", quote(name), ": ", matrix.message());
      if (!matrix && rank == 2)
        return matrix;
    } else if (rank == chosenRank && rank != 0) {
      rival = name;
    }
    Result<bool> moved = archive.next();
    if (!moved)
      return matrix || chosen.empty() ? moved.failure() : matrix.failure();
    more = *moved;
  }
  if (!rival.empty())
    return fail("the archive holds both ", quote(chosen), " and ", quote(rival),
                "; unpack the one to read");
  return matrix;
}

Result<CsrMatrix> io::readAnyFormat(StreamPtr stream, std::string_view name,
                                    int depth) {
  SD_ASSIGN(stream, decompress(std::move(stream)));
  SD_ASSIGN(std::string_view head, stream->peek(Archive::kSignatureBytes));
  if (head.starts_with(kNpyMagic))
    return fail("it is a dense .npy array; write a sparse matrix with "
                "scipy.sparse.save_npz");
  if (!Archive::hasSignature(head))
    return readText(*stream, name);
  if (depth == kMaxNesting)
    return fail("archives are nested more than ", kMaxNesting, " deep");
  Archive archive(*stream);
  SD_ASSIGN(bool found, archive.next());
  if (!found)
    return fail("the archive holds no matrix");
  if (archive.memberName() == "[Content_Types].xml")
    return fail("spreadsheets are not supported; save it as CSV");
  return archive.memberName().ends_with(".npy") ? readNpz(archive)
                                                : readOneMember(archive, depth);
}
