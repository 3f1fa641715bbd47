//===- Nvrtc.cpp - Compiling CUDA C++ -------------------------------------===//

#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Runtime/CudaToolkit.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace sparseditto;
using llvm::StringRef;

namespace {

using Handle = void *;

/// Declared here so that building needs no CUDA toolkit.
struct Nvrtc {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;

  Fn<Handle *, const char *, const char *, int, const char **, const char **>
      create{library, "nvrtcCreateProgram"};
  Fn<int *> chipCount{library, "nvrtcGetNumSupportedArchs"},
      chips{library, "nvrtcGetSupportedArchs"};
  Fn<Handle *> destroy{library, "nvrtcDestroyProgram"};
  Fn<Handle, int, const char **> compile{library, "nvrtcCompileProgram"};
  Fn<Handle, size_t *> logSize{library, "nvrtcGetProgramLogSize"},
      ptxSize{library, "nvrtcGetPTXSize"},
      binarySize{library, "nvrtcGetCUBINSize"};
  Fn<Handle, char *> log{library, "nvrtcGetProgramLog"},
      ptx{library, "nvrtcGetPTX"}, binary{library, "nvrtcGetCUBIN"};
};

} // namespace

static const Result<std::unique_ptr<Nvrtc>> &openNvrtc() {
  static const auto opened = []() -> Result<std::unique_ptr<Nvrtc>> {
    Result<SharedLibrary> library =
        openCudaLibrary("libnvrtc", {"libnvrtc-builtins"});
    if (!library)
      return fail("CUDA C++ needs NVRTC, from the CUDA toolkit: ",
                  library.message());
    std::unique_ptr<Nvrtc> nvrtc(new Nvrtc{std::move(*library)});
    SD_TRY(nvrtc->library.checkComplete());
    return nvrtc;
  }();
  return opened;
}

Status sparseditto::findCudaCompiler() {
  return openNvrtc() ? ok() : openNvrtc().failure();
}

/// Without lines that continue, where a word could hide.
static std::string joinLines(StringRef source) {
  std::string text;
  for (char c : source) {
    if (c != '\n' && c != '\r') {
      text += c;
      continue;
    }
    if (StringRef line = StringRef(text).rtrim(" \t\v\f"); line.ends_with("\\"))
      text.resize(line.size() - 1);
    else
      text += '\n';
  }
  return text;
}

/// Renames the words that could make a directive read a file, wherever they
/// are, which needs no knowledge of comments and strings. Plain includes of a
/// header stay, and look only in the toolkit.
static std::string withoutFileAccess(StringRef source) {
  static const llvm::Regex header(
      "^[ \t]*#[ \t]*include[ \t]*[<\"]"
      "([[:alnum:]_]+(/[[:alnum:]_]+)*(\\.h|\\.hpp|\\.cuh)?)[>\"](.*)$");
  std::string joined = joinLines(llvm::join(llvm::split(source, "\r\n"), "\n"));
  std::vector<std::string> lines;
  for (StringRef line : llvm::split(joined, '\n')) {
    llvm::SmallVector<StringRef> parts;
    bool isHeader = header.match(line, &parts);
    std::string &kept = lines.emplace_back(isHeader ? parts.back() : line);
    for (StringRef word : {"include", "import", "embed"})
      for (size_t at = 0; (at = kept.find(word, at)) != std::string::npos;)
        if (!llvm::isAlnum(kept[at += word.size()]))
          kept.insert(at, "IsForbidden");
    if (isHeader)
      kept.insert(0, concat("#include <", parts[1].str(), ">"));
  }
  return llvm::join(lines, "\n");
}

/// An NVRTC that is older than the chip gives PTX for the nearest one that it
/// knows, which the driver compiles.
static std::string architectureFor(const Nvrtc &nvrtc, int sm) {
  int count = 0, nearest = 0;
  nvrtc.chipCount(&count);
  std::vector<int> known(count);
  nvrtc.chips(known.data());
  for (int chip : known)
    if (chip <= sm)
      nearest = std::max(nearest, chip);
  return concat(nearest == sm ? "sm_" : "compute_", nearest,
                nearest == sm && sm == 90 ? "a" : "");
}

/// Later chips can run it too, unless it has Hopper's own instructions.
static std::string withWidestTarget(std::string ptx) {
  constexpr StringRef kTarget = ".target sm_90a";
  if (size_t at = ptx.find(kTarget);
      at != std::string::npos &&
      !llvm::Regex("wgmma\\.|setmaxnreg\\.|tensormap\\.replace").match(ptx))
    ptx.erase(at + kTarget.size() - 1, 1);
  return ptx;
}

Result<CompiledCuda> sparseditto::compileCuda(const std::string &source,
                                              int sm) {
  SD_TRY(findCudaCompiler());
  const Nvrtc &nvrtc = **openNvrtc();
  if (source.find('\0') != std::string::npos ||
      source.find("?\?/") != std::string::npos)
    return fail("the source holds a NUL or a trigraph");
  std::vector<const char *> names, texts;
  for (const auto &[name, text] : standardHeaders()) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  // Headers are also looked for beside the source, so it is put nowhere.
  Handle program;
  if (nvrtc.create(&program, withoutFileAccess(source).c_str(),
                   "/dev/null/kernels.cu", int(names.size()), texts.data(),
                   names.data()))
    return fail("NVRTC cannot take the source");
  llvm::scope_exit destroy([&] { nvrtc.destroy(&program); });

  std::vector<std::string> options = {
      "--gpu-architecture=" + architectureFor(nvrtc, sm), "--std=c++20",
      "-DNDEBUG", "--device-as-default-execution-space",
      "--ptxas-options=--verbose"};
  // Those of its own version come first.
  std::vector<std::string> toolkits = {nvrtc.library.folder() + "/.."};
  llvm::append_range(toolkits, cudaToolkitFolders());
  for (const std::string &toolkit : toolkits)
    for (const char *headers : {"/include", "/targets/x86_64-linux/include"})
      for (const char *part : {"", "/cccl"})
        if (!toolkit.empty())
          options.push_back(concat("-I", toolkit, headers, part));
  std::vector<const char *> arguments;
  for (const std::string &option : options)
    arguments.push_back(option.c_str());
  int error = nvrtc.compile(program, int(arguments.size()), arguments.data());

  auto fetch = [&](const auto &measure, const auto &copy) {
    size_t size = 0;
    measure(program, &size);
    std::string bytes(size, '\0');
    return size && copy(program, bytes.data()) == 0 ? bytes : "";
  };
  // The sizes of texts count their NUL.
  std::string log = fetch(nvrtc.logSize, nvrtc.log).c_str();
  if (error)
    return fail("NVRTC error ", error, ":\n", StringRef(log).trim().str());
  return CompiledCuda{withWidestTarget(fetch(nvrtc.ptxSize, nvrtc.ptx).c_str()),
                      fetch(nvrtc.binarySize, nvrtc.binary), log};
}
