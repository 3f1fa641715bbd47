//===- Templates.cpp - Written kernels for any pattern --------------------===//

#include "sparseditto/Agent/Llm/Templates.h"
#include "Json.h"
#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Codegen/SourceFamily.h"
#include "sparseditto/Support/Files.h"

#include "llvm/Support/FileSystem.h"

#include <filesystem>
#include <set>

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::StringRef;

static constexpr StringRef kTemplateMark = "// sparseditto-template ";
static constexpr int kTemplateVersion = 1;
static constexpr size_t kMostTemplates = 3;
/// The root of the mean square of the traits' ratios, in powers of two.
static constexpr double kFarthest = 2.5;

static std::map<std::string, double> traitsOf(const Problem &problem) {
  const Features &f = problem.features;
  return {{"rows", f.rows},
          {"cols", f.cols},
          {"mean_row", f.meanRow},
          {"max_row", f.maxRow},
          {"width", double(problem.signature.width)},
          {"tile_reuse", f.tileReuse}};
}

std::optional<TemplateLibrary> TemplateLibrary::open() {
  Result<std::string> folder =
      findCacheFolder("SPARSEDITTO_TEMPLATES", "templates");
  return folder ? std::optional(TemplateLibrary(*folder)) : std::nullopt;
}

Status TemplateLibrary::add(const std::string &source,
                            const Problem &wonOn) const {
  SD_ASSIGN(SourceFamily family, SourceFamily::of(source));
  if (!family.isTemplate)
    return ok();
  json::Object about{{"version", kTemplateVersion},
                     {"op", wonOn.signature.op},
                     {"form", wonOn.signature.form()}};
  for (const auto &[name, value] : traitsOf(wonOn))
    about[name] = value;
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return fail("cannot create '", folder, "': ", error.message());
  std::string text =
      concat(kTemplateMark.str(), printJson(std::move(about)), "\n", source);
  return writeFile(
      concat(folder, "/", wonOn.signature.op, "-", nameSource(text), ".cu"),
      {text});
}

/// Infinite for another operator or other types.
static Result<double> distanceTo(StringRef line, const Problem &problem) {
  line.consume_front("\xef\xbb\xbf");
  if (!line.consume_front(kTemplateMark))
    return fail("its first line does not start with '",
                kTemplateMark.rtrim().str(), "'");
  SD_ASSIGN(json::Object about, parseObject(line));
  SD_TRY(checkVersion(about, kTemplateVersion));
  if (textOf(&about, "op") != problem.signature.op ||
      textOf(&about, "form") != problem.signature.form())
    return double(INFINITY);
  std::map<std::string, double> traits = traitsOf(problem);
  double squares = 0;
  for (const auto &[name, value] : traits) {
    double other = about.getNumber(name).value_or(-1);
    if (other < 0)
      return fail("its first line has no number for '", name, "'");
    squares += std::pow(std::log2((1 + value) / (1 + other)), 2);
  }
  return std::sqrt(squares / double(traits.size()));
}

std::vector<std::string> TemplateLibrary::find(
    const Problem &problem,
    llvm::function_ref<void(const std::string &)> warn) const {
  std::set<std::pair<double, std::string>> near;
  std::error_code error;
  for (std::filesystem::directory_iterator at(folder, error), end;
       !error && at != end; at.increment(error)) {
    if (at->path().extension() != ".cu" ||
        at->path().filename().string().starts_with('.'))
      continue;
    Result<std::string> text = readFile(at->path());
    auto [line, source] = StringRef(text ? *text : StringRef()).split('\n');
    Result<double> distance = text ? distanceTo(line, problem) : text.failure();
    if (!distance)
      warn(concat("the template '", at->path().string(),
                  "' is left out: ", distance.message()));
    else if (*distance <= kFarthest)
      near.emplace(*distance, source);
  }
  std::vector<std::string> sources;
  for (const auto &[distance, source] : near)
    if (sources.size() < kMostTemplates && !llvm::is_contained(sources, source))
      sources.push_back(source);
  return sources;
}
