//===- ReportSection.cpp - The report on one GPU and type -----------------===//

#include "ReportSection.h"
#include "ReportLimits.h"
#include "ReportTable.h"
#include "sparseditto/Agent/Operator.h"
#include "sparseditto/Study/Escape.h"
#include "sparseditto/Study/Tasks.h"

using namespace sparseditto;
using namespace sparseditto::report;

namespace {

struct Section {
  void printHeadline();
  void printVariance();
  void printTransfer();
  void printComposites();
  void printCold();
  void printRemarks();
  Plot &addPlot(const char *name, const char *subtitle,
                const std::string &axis) {
    return plots.emplace_back(Plot{name, title + subtitle, axis});
  }
  /// What the rows are compared with.
  const char *peer() const {
    bool hasCublas = llvm::any_of(rows, [](const BenchRow *row) {
      return !std::isnan(row->cublasUs) || !std::isnan(row->cublasContextUs);
    });
    return hasCublas ? "cuSPARSE or cuBLAS" : "cuSPARSE";
  }
  Column speedUpColumn() const {
    return meanColumn(concat("Over the fastest ", peer()), &BenchRow::speedUp);
  }
  /// The row of the same task for which `isWanted` holds, or one without times.
  R partnerOf(R row, llvm::function_ref<bool(R)> isWanted) const;
  R plainOf(R row) const {
    return partnerOf(row, [](R other) { return other.isPlain(); });
  }

  llvm::raw_ostream &out;
  std::string title;
  /// Those within the benchmark's limit on multiplications, and the others.
  Rows rows, beyond;
  std::vector<Plot> plots;
};

} // namespace

R Section::partnerOf(R row, llvm::function_ref<bool(R)> isWanted) const {
  static const BenchRow none;
  for (const BenchRow *other : rows)
    if (other->matrix == row.matrix && other->op == row.op && isWanted(*other))
      return *other;
  return none;
}

static void addStrips(Plot &plot, const Groups &groups, const Measure &measure,
                      const std::string &suffix = "") {
  for (const auto &[name, own] : groups)
    plot.strips.emplace_back(name + suffix, Ratios(own, measure));
}

/// After which the time for preparing has been saved.
static double callsToRepay(R row, double seconds) {
  double gain = row.baselineTime() - row.time();
  return gain <= 0 && !std::isnan(seconds) ? INFINITY
                                           : std::ceil(seconds * 1e6 / gain);
}

void Section::printHeadline() {
  Groups groups = byOperator(where(rows, [](R row) { return row.isPlain(); }));
  if (groups.empty())
    return;
  Measure speedUp = &BenchRow::speedUp, overFloor = &BenchRow::overFloor;
  auto repayPacking = [](R row) {
    // The table's own figure is not against cuBLAS.
    return std::isnan(row.packSeconds) ? row.callsToRepay
                                       : callsToRepay(row, row.packSeconds);
  };
  auto repayBoth = [](R row) {
    return callsToRepay(row, row.packSeconds + row.tuneSeconds);
  };
  out << "\nRatios are geometric means, with their 95% bootstrap intervals, "
         "and the rest are medians. "
         "Overall leaves out spgemm-values.\n";
  bool hasContext = llvm::any_of(rows, [](const BenchRow *row) {
    return !std::isnan(row->oursContextUs);
  });
  if (hasContext)
    out << "SpMV and SpMM are timed in context, unless a column says "
           "otherwise.\n";
  printTable(out, groups,
             {countColumn("Tasks"), validColumn(), speedUpColumn(),
              winsColumn(speedUp), extremeColumn(false, speedUp),
              extremeColumn(true, speedUp)});
  if (hasContext)
    printTable(out, groups,
               {meanColumn("Back to back",
                           [](R row) {
                             return row.backToBackBaseline() / row.oursUs;
                           }),
                meanColumn("Back to back, over the toolkit's cuSPARSE",
                           &BenchRow::overToolkit),
                meanColumn("Over cuBLAS, from 2% density", [](R row) {
                  return row.cublasContextUs / row.oursContextUs;
                })});
  printTable(
      out, groups,
      {meanColumn(
           "Both on a stream",
           [](R row) { return row.cusparseStreamUs / row.oursStreamUs; }),
       meanColumn("Over the default call",
                  [](R row) { return row.defaultStreamUs / row.oursStreamUs; }),
       meanColumn("Time over the floor", overFloor),
       medianColumn("Tuning", &BenchRow::tuneSeconds, 1, " s"),
       medianColumn("Calls that repay packing", repayPacking, 0),
       medianColumn("And tuning too", repayBoth, 0)});
  addStrips(
      addPlot("speedup", "", concat("Speed-up over the fastest ", peer())),
      groups, speedUp);
  addStrips(addPlot("floor", "", "Time over the floor (less is better)"),
            groups, overFloor);
}

void Section::printVariance() {
  Rows seeded = where(rows, [](R row) {
    return row.is(Choice::Search) && row.seed > 0 && row.cache == "warm";
  });
  Groups tasks = groupBy(seeded, [](R row) { return row.task(); });
  if (tasks.empty())
    return;
  auto spreadColumn = [](const std::string &name, const Measure &measure) {
    return Column{name, [=](const Rows &own) {
                    return number(spreadOf(own, measure), 1, "%");
                  }};
  };
  out << "\n### Variance\n\nA spread is by how much the slowest of a task's "
         "searches ended behind the fastest.\n";
  printTable(
      out, tasks,
      {countColumn("Searches"),
       {"Different winners",
        [](const Rows &own) {
          return concat(groupBy(own, [](R row) { return row.config; }).size());
        }},
       medianColumn("Median", &BenchRow::time, 2, " us"),
       spreadColumn("Spread", &BenchRow::time),
       spreadColumn(concat("Spread of ", peer()), &BenchRow::baselineTime)});
  Plot &plot = addPlot("variance", ": variance",
                       "Time of a search's winner over the task's median");
  std::vector<double> spreads;
  double widest = NAN;
  for (const auto &[name, own] : tasks) {
    widest =
        std::fmax(widest, spreads.emplace_back(spreadOf(own, &BenchRow::time)));
    double median = medianOf(valuesOf(own, &BenchRow::time));
    plot.strips.emplace_back(
        name, Ratios(own, [&](R row) { return row.time() / median; }));
  }
  std::vector<std::string> means;
  for (const auto &[seed, own] :
       groupBy(seeded, [](R row) { return number(row.seed, 0); }))
    means.push_back(number(Ratios(own, &BenchRow::speedUp).mean()));
  out << "\nThe median spread is " << number(medianOf(spreads), 1, "%")
      << ", and the widest " << number(widest, 1, "%") << ". Over the fastest "
      << peer() << ", seed by seed: " << llvm::join(means, ", ") << ".\n";
}

void Section::printTransfer() {
  Groups kinds = groupBy(
      where(rows,
            [](R row) {
              return (row.is(Choice::Replay) || row.is(Choice::Unmeasured)) &&
                     row.cache == "warm";
            }),
      [](R row) {
        return row.is(Choice::Replay)
                   ? "Designs that were tuned on " + row.origin
                   : "The unmeasured choice";
      });
  if (kinds.empty())
    return;
  Measure kept = [this](R row) { return plainOf(row).time() / row.time(); };
  out << "\n### Transfer\n";
  Plot &plot = addPlot("transfer", ": transfer",
                       "Speed over that of a search on this GPU");
  for (const auto &[name, own] : kinds) {
    out << "\n" << escapeMarkdown(name) << ":\n";
    printTable(out, byOperator(own),
               {countColumn("Tasks"), validColumn(), speedUpColumn(),
                winsColumn(&BenchRow::speedUp),
                meanColumn("Speed over a search here", kept),
                extremeColumn(false, kept)});
    addStrips(plot, byOperator(own), kept,
              own[0]->is(Choice::Replay) ? ", from " + own[0]->origin
                                         : ", unmeasured");
  }
}

void Section::printComposites() {
  Rows composites = where(rows, [](R row) {
    return row.is(Choice::Composite) && row.cache == "warm";
  });
  if (composites.empty())
    return;
  auto singleOf = [this](R row) -> R {
    return partnerOf(row, [&](R other) {
      return other.is(Choice::Single) && other.seed == row.seed &&
             other.cache == row.cache;
    });
  };
  Measure gain = [&](R row) {
    return row.outcome == "valid" ? singleOf(row).time() / row.time() : NAN;
  };
  auto isCompared = [&](R row) { return !std::isnan(gain(row)); };
  auto trials = [&](R row) { return isCompared(row) ? row.trials : NAN; };
  Column unequal{"Tasks with unequal trials", [&](const Rows &own) {
                   return concat(where(own, [&](R row) {
                                   return isCompared(row) &&
                                          row.trials != singleOf(row).trials;
                                 }).size());
                 }};
  out << "\n### Composites\n\nThe speed of the best design of several parts "
         "over that of the best with one, "
         "where a task has both kinds.\n";
  printTable(out, byOperator(composites),
             {countColumn("Tasks"), meanColumn("Composite over single", gain),
              winsColumn(gain), extremeColumn(false, gain),
              extremeColumn(true, gain),
              meanColumn("The better of the two over single",
                         [&](R row) { return gain(row) < 1 ? 1 : gain(row); }),
              medianColumn("Trials of each", trials, 0), unequal});
  addStrips(addPlot("composites", ": composites",
                    "Speed of the best composite over the best single design"),
            byOperator(composites), gain);
}

void Section::printCold() {
  Groups kinds = groupBy(where(rows, [](R row) { return row.cache == "cold"; }),
                         [](R row) { return row.choice; });
  if (kinds.empty())
    return;
  out << "\n### Cold cache\n";
  Plot &plot = addPlot("cold", ": cold cache",
                       concat("Speed-up over the fastest ", peer(),
                              ", with L2 flushed before each call"));
  for (const auto &[name, own] : kinds) {
    out << "\nDesigns by " << escapeMarkdown(name)
        << ", with L2 flushed before each call on both sides:\n";
    printTable(out, byOperator(own),
               {countColumn("Tasks"), speedUpColumn(),
                winsColumn(&BenchRow::speedUp),
                extremeColumn(false, &BenchRow::speedUp),
                meanColumn("The same tasks, warm",
                           [this](R row) { return plainOf(row).speedUp(); }),
                meanColumn("Our time over the warm one", [this](R row) {
                  return row.time() / plainOf(row).time();
                })});
    addStrips(plot, byOperator(own), &BenchRow::speedUp,
              kinds.size() > 1 ? ", " + name : "");
  }
}

void Section::printRemarks() {
  out << "\n### Remarks\n\n";
  Rows all = rows;
  llvm::append_range(all, beyond);
  auto sumOf = [&](const Measure &measure) {
    double sum = NAN;
    for (double value : valuesOf(all, measure))
      if (!std::isnan(value))
        sum = std::fmax(sum, 0) + value;
    return number(sum, 0);
  };
  out << "- The gate found " << sumOf(&BenchRow::wrong) << " of "
      << sumOf(&BenchRow::trials) << " candidates wrong.\n";
  if (Ratios clocks(all, &BenchRow::smMhz); clocks.size())
    out << "- The SM clock was " << number(clocks.least(), 0) << " to "
        << number(clocks.most(), 0) << " MHz. Of " << clocks.size()
        << " final times, "
        << where(all, [](R row) { return row.throttle != "-"; }).size()
        << " were throttled, " << Ratios(all, &BenchRow::repeats).size()
        << " were repeated because a clock moved, and in "
        << sumOf(&BenchRow::clockMoved) << " it still did.\n";
  else
    out << "- No clocks were recorded.\n";

  if (!where(rows, [](R row) {
         return row.operation().operand == Operand::Sparse &&
                std::isnan(row.products);
       }).empty())
    out << "- Some rows lack their multiplications, so SpGEMM's figures may "
           "hold tasks with 2^31 or more.\n";

  auto list = [&](const char *heading, const Rows &own) {
    if (!own.empty())
      out << "- " << heading << ":\n";
    for (const BenchRow *row : own)
      out << "  - "
          << escapeMarkdown(row->task() +
                            (row->isPlain() ? "" : ", " + row->choice))
          << ": "
          << (std::isnan(row->oursUs)
                  ? row->outcome == "refused" || row->outcome == "failed"
                        ? escapeMarkdown(row->config)
                        : "not timed"
                  : concat(number(row->oursUs), " us, and cuSPARSE ",
                           std::isnan(row->cusparseUs)
                               ? "not timed"
                               : number(row->cusparseUs, 2, " us")))
          << "\n";
  };
  list("Counted at the time of the generic kernel, since no other ran and "
       "passed",
       where(rows, [](R row) { return row.outcome == "fallback"; }));
  list("In no mean, for lack of a time", where(rows, [](R row) {
         return std::isnan(row.speedUp()) && row.outcome != "none" &&
                (!row.is(Choice::Profile) || std::isnan(row.oursUs));
       }));
  list("In no figure above, with 2^31 multiplications or more", beyond);
}

std::vector<Plot> report::printSection(llvm::raw_ostream &out,
                                       const std::string &title,
                                       const Rows &rows) {
  Section section{out, title};
  for (const BenchRow *row : rows)
    (row->products >= kMostProducts ? section.beyond : section.rows)
        .push_back(row);
  out << "## " << escapeMarkdown(title) << "\n";
  section.printHeadline();
  section.printVariance();
  section.printTransfer();
  section.printComposites();
  section.printCold();
  printLimits(out, section.rows);
  section.printRemarks();
  out << "\n";
  return std::move(section.plots);
}
