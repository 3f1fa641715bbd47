//===- MatrixFuzzer.cpp - Any bytes as a sparse or a dense matrix ---------===//

#include "Fuzzer.h"

#include "Matrix/IO/Formats.h"
#include "Matrix/SampleFiles.h"

#include <algorithm>

using namespace sparseditto;

/// A message may show a file's text, but never its raw bytes.
static void requirePrintable(std::string_view message) {
  expect(!message.empty() &&
             std::ranges::all_of(message,
                                 [](char c) { return c >= ' ' && c <= '~'; }),
         "a refusal is one printable line");
}

void sparseditto::fuzz(std::string_view input) {
  std::string path = fileWith(input);
  // The name matters only where the content has no signature.
  constexpr const char *kNames[] = {"a",     "a.txt", "a.csv",  "a.tns",
                                    "a.mtx", "a.rb",  "a.smtx", "a.graph"};
  Result<CsrMatrix> matrix = io::readAnyFormat(
      std::move(*io::openFile(path)), kNames[input.size() % std::size(kNames)]);
  if (matrix)
    expect(isWellFormed(*matrix), "the matrix is well formed");
  else
    requirePrintable(matrix.message());

  Result<DenseMatrix> dense = readDense(path);
  if (dense)
    expect(dense->rows * dense->cols == std::ssize(dense->values),
           "the array fills its shape");
  else
    requirePrintable(dense.message());
}
