//===- Trajectory.cpp - Turns and their rewards ---------------------------===//

#include "sparseditto/Agent/Llm/Trajectory.h"
#include "Json.h"

#include "sparseditto/Agent/Llm/Attempt.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/LockedFile.h"
#include "sparseditto/Support/Streams.h"

#include "llvm/Support/FileSystem.h"

#include <atomic>

using namespace sparseditto;
using namespace sparseditto::llm;

static constexpr int kTurnVersion = 1;
static constexpr double kDiscount = 0.4;

static constexpr std::pair<const char *, std::string Turn::*> kTexts[] = {
    {"origin", &Turn::origin},       {"system", &Turn::system},
    {"prompt", &Turn::prompt},       {"reply", &Turn::reply},
    {"candidate", &Turn::candidate}, {"summary", &Turn::summary},
    {"feedback", &Turn::feedback}};

static Result<std::vector<json::Object>> readLines(const std::string &path) {
  if (isStream(path) || !llvm::sys::fs::exists(path))
    return std::vector<json::Object>();
  SD_ASSIGN(std::string contents, readFile(path));
  return parseJsonLines(path, contents, {kTurnFormat}, kTurnVersion);
}

static bool isExternal(const json::Object &line, llvm::StringRef task) {
  return textOf(&line, "task") == task && textOf(&line, "origin") == kExternal;
}

Result<TrajectoryFile> TrajectoryFile::open(std::string path,
                                            std::string task) {
  SD_TRY(checkWritable(path));
  SD_ASSIGN(std::vector<json::Object> lines, readLines(path));
  TrajectoryFile self;
  for (const json::Object &line : lines) {
    if (!isExternal(line, task))
      continue;
    Turn &turn = self.external.emplace_back();
    for (auto [key, member] : kTexts)
      turn.*member = textOf(&line, key);
    turn.number = int(self.external.size());
    turn.score = line.getNumber("score").value_or(0);
  }
  self.path = std::move(path);
  self.task = std::move(task);
  return self;
}

Status TrajectoryFile::add(const Trajectory &turns) {
  if (turns.empty())
    return ok();
  // New turns change the returns of earlier ones, so all lines are rewritten.
  // A stream has none of those.
  std::optional<LockedFile> lock;
  if (!isStream(path)) {
    SD_ASSIGN(LockedFile file, LockedFile::open(path));
    lock.emplace(std::move(file));
  }
  SD_ASSIGN(std::vector<json::Object> lines, readLines(path));
  auto numberOf = [](const json::Object &line) {
    return std::min<int64_t>(line.getInteger("trajectory").value_or(0),
                             INT64_MAX - 1);
  };
  static std::atomic<int64_t> streamed;
  int64_t number = lock ? 1 : ++streamed;
  for (const json::Object &line : lines)
    number = std::max(number, numberOf(line) + 1);
  if (turns[0].origin == kExternal) {
    llvm::append_range(external, turns);
    for (const json::Object &line : lines)
      if (isExternal(line, task))
        number = numberOf(line);
  }
  auto isOwn = [&](const json::Object &line) {
    return numberOf(line) == number;
  };

  int64_t earlier = llvm::count_if(lines, isOwn);
  for (const Turn &turn : turns) {
    SD_ASSIGN(json::Object verdict, parseObject(turn.verdict));
    json::Object &line =
        lines.emplace_back(json::Object{{"format", kTurnFormat},
                                        {"version", kTurnVersion},
                                        {"task", validUtf8(task)},
                                        {"trajectory", number},
                                        {"turn", ++earlier},
                                        {"verdict", std::move(verdict)},
                                        {"score", turn.score}});
    for (auto [key, member] : kTexts)
      line[key] = validUtf8(turn.*member);
  }
  double later = 0;
  for (json::Object &line : llvm::reverse(lines))
    if (isOwn(line))
      line["return"] = later =
          line.getNumber("score").value_or(0) + kDiscount * later;
  std::string text;
  for (json::Object &line : lines)
    text += printJson(std::move(line)) + "\n";
  return lock ? writeFile(path, {text}) : continueStream(path, text);
}
