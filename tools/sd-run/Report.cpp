//===- Report.cpp - sd-run report -----------------------------------------===//

#include "Commands.h"
#include "ReportSection.h"
#include "ReportTable.h"
#include "StudyTable.h"

#include "sparseditto/Support/Files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace sparseditto;
using namespace sparseditto::report;

/// Refuses a result that two files have, since it would count twice.
static Result<std::vector<BenchRow>>
readAll(llvm::ArrayRef<std::string> files) {
  std::vector<BenchRow> all;
  std::map<std::string, const std::string *> sources;
  for (const std::string &file : files) {
    SD_ASSIGN(std::vector<BenchRow> rows, readBenchTable(file));
    for (R row : rows) {
      std::string key =
          llvm::join_items("\t", row.device, row.dtype, row.task(), row.choice,
                           number(row.seed), row.cache, row.origin);
      if (const std::string *first = sources.emplace(key, &file).first->second;
          first != &file)
        return fail("'", *first, "' and '", file, "' both have ", row.task(),
                    " on ", row.device, "; report them one by one");
    }
    llvm::append_range(all, rows);
  }
  if (all.empty())
    return fail("there are no results in '", llvm::join(files, "', '"), "'");
  return all;
}

/// Lower case, with hyphens between the words.
static std::string slugOf(llvm::StringRef title) {
  std::string slug;
  for (char c : title)
    if (llvm::isAlnum(c))
      slug += llvm::toLower(c);
    else if (!slug.empty() && slug.back() != '-')
      slug += '-';
  return slug;
}

static Status reportBenchmarks(const ReportRequest &request) {
  SD_ASSIGN(std::vector<BenchRow> all, readAll(request.resultFiles));
  for (const std::string &file : request.resultFiles)
    if (llvm::sys::fs::exists(resumeFileOf(file)))
      llvm::outs() << "**" << llvm::sys::path::filename(file)
                   << " is of an unfinished run, so its figures lack the "
                      "remaining tasks.**\n\n";
  Rows rows;
  for (R row : all)
    rows.push_back(&row);
  for (const auto &[title, own] : groupBy(
           rows, [](R row) { return concat(row.device, ", ", row.dtype); })) {
    for (const auto &[name, plot] : printSection(title, own)) {
      if (plot.isEmpty())
        continue;
      if (std::error_code error =
              llvm::sys::fs::create_directories(request.plotFolder))
        return fail("cannot create '", request.plotFolder,
                    "': ", error.message());
      llvm::SmallString<128> path(request.plotFolder);
      llvm::sys::path::append(path, slugOf(concat(title, " ", name)) + ".svg");
      SD_TRY(writeFile(std::string(path), {plot.render()}));
      llvm::errs() << "wrote " << path << "\n";
    }
  }
  return ok();
}

Status sparseditto::runReport(const ReportRequest &request) {
  ReportRequest benchmarks{.plotFolder = request.plotFolder};
  std::vector<std::string> studies;
  for (const std::string &file : request.resultFiles)
    (isStudyFile(file) ? studies : benchmarks.resultFiles).push_back(file);
  if (!benchmarks.resultFiles.empty())
    SD_TRY(reportBenchmarks(benchmarks));
  for (const std::string &file : studies) {
    SD_ASSIGN(std::vector<StudyRow> rows, readStudy(file));
    llvm::outs() << "## Against an exhaustive search: "
                 << llvm::sys::path::filename(file) << "\n\n";
    printStudy(rows);
    llvm::outs() << "\n";
  }
  return ok();
}
