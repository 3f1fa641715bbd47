//===- Report.cpp - sd-run report -----------------------------------------===//

#include "BenchResults.h"
#include "ReportPeers.h"
#include "ReportSection.h"
#include "ReportStartup.h"
#include "ReportTable.h"
#include "ReportWritten.h"
#include "StudyTable.h"
#include "sparseditto/Study/Escape.h"

#include "sparseditto/Support/FileUses.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Printable.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace sparseditto;
using namespace sparseditto::report;

/// With the paths of their files.
using Tables = std::vector<std::pair<std::string, Tsv>>;
/// By the paths of their files.
using Pictures =
    llvm::MapVector<std::string, std::string, std::map<std::string, unsigned>>;

/// Refuses a result that two files have, since it would count twice.
static Result<std::vector<BenchRow>> readAll(const Tables &tables) {
  std::vector<BenchRow> all;
  std::map<std::string, const std::string *> sources;
  for (const auto &[file, table] : tables) {
    SD_ASSIGN(std::vector<BenchRow> rows, benchRowsOf(table));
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
    return fail("there are no results in '",
                llvm::join(llvm::make_first_range(tables), "', '"), "'");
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

/// Different titles may have one slug.
static std::string freePath(const std::string &folder, const std::string &title,
                            const std::string &kind, const Pictures &pictures) {
  std::string slug = slugOf(concat(title.substr(0, 200), " ", kind));
  for (int number = 1;; ++number) {
    llvm::SmallString<128> path(folder);
    llvm::sys::path::append(
        path, concat(slug, number > 1 ? concat("-", number) : "", ".svg"));
    if (!pictures.contains(std::string(path)))
      return std::string(path);
  }
}

static Result<Pictures> reportBenchmarks(llvm::raw_ostream &out,
                                         const Tables &tables,
                                         const std::string &plotFolder) {
  SD_ASSIGN(std::vector<BenchRow> all, readAll(tables));
  for (const std::string &file : llvm::make_first_range(tables))
    if (BenchResults::isUnfinished(file))
      out << "**" << escapeMarkdown(llvm::sys::path::filename(file))
          << " is of an unfinished run, so its figures lack the remaining "
             "tasks.**\n\n";
  Rows rows;
  for (R row : all)
    rows.push_back(&row);
  Pictures pictures;
  for (const auto &[title, own] :
       groupBy(rows, [](R row) { return concat(row.device, ", ", row.dtype); }))
    for (const Plot &plot : printSection(out, title, own))
      if (!plot.isEmpty())
        pictures.insert(
            {freePath(plotFolder, title, plot.name, pictures), plot.render()});
  return pictures;
}

/// A table that is reported on its own.
static Status reportOther(llvm::raw_ostream &out, const std::string &file,
                          const Tsv &table, const std::string &plotFolder,
                          Pictures &pictures) {
  std::string name = escapeMarkdown(llvm::sys::path::filename(file));
  if (isStudy(table)) {
    SD_ASSIGN(std::vector<StudyRow> rows, studyRowsOf(table));
    out << "## Against an exhaustive search: " << name << "\n\n";
    printStudy(out, rows);
    out << "\n";
    return ok();
  }
  if (table.isEmpty())
    return fail("there are no results in '", file, "'");
  if (hasPeers(table)) {
    out << "## Against peers: " << name << "\n\n";
    SD_TRY(printPeers(out, table));
    out << "\n";
    return ok();
  }
  if (hasWritten(table)) {
    out << "## Model-written kernels: " << name << "\n\n";
    SD_TRY(printWritten(out, table));
    out << "\n";
    return ok();
  }
  SD_ASSIGN(auto curves, printStartupTable(out, table));
  for (const auto &[title, svg] : curves)
    pictures.insert({freePath(plotFolder, title, "startup", pictures), svg});
  return ok();
}

static Status storePictures(const Pictures &pictures,
                            const std::string &folder) {
  if (!pictures.empty())
    if (std::error_code error = llvm::sys::fs::create_directories(folder))
      return fail("cannot create '", folder, "': ", error.message());
  FileUses uses;
  for (const std::string &path : llvm::make_first_range(pictures))
    SD_TRY(uses.addOutput(path, "the plot " + path));
  for (const auto &[path, svg] : pictures) {
    SD_TRY(writeFile(path, {svg}));
    llvm::errs() << "wrote " << printable(path) << "\n";
  }
  return ok();
}

Status sparseditto::runReport(llvm::ArrayRef<std::string> resultFiles,
                              const std::string &plotFolder) {
  Tables benchmarks, others;
  for (const std::string &file : resultFiles) {
    SD_ASSIGN(Tsv table, Tsv::read(file));
    bool isOther = isStudy(table) || isStartup(table) || hasPeers(table) ||
                   hasWritten(table);
    (isOther ? others : benchmarks).emplace_back(file, std::move(table));
  }
  // Nothing is written until every table has been read.
  std::string text;
  llvm::raw_string_ostream out(text);
  Pictures pictures;
  if (!benchmarks.empty()) {
    SD_ASSIGN(pictures, reportBenchmarks(out, benchmarks, plotFolder));
  }
  for (const auto &[file, table] : others)
    SD_TRY(reportOther(out, file, table, plotFolder, pictures));
  SD_TRY(storePictures(pictures, plotFolder));
  llvm::outs() << text;
  return ok();
}
