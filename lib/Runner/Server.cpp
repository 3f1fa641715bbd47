//===- Server.cpp - Calling a program's functions for a client ------------===//

#include "Server.h"
#include "sparseditto/Runtime/Compiled/EntryPoints.h"

#include "llvm/ADT/DenseSet.h"

#include <cstdlib>

using namespace sparseditto;

namespace {
struct Serving {
  const Channel &channel;
  std::string name, reply;
  /// Upstream's sparsifier frees nothing that a program does not free itself.
  llvm::DenseSet<void *> allocated;
};
} // namespace

static Serving *serving;

static void takeBytes(void *address, int64_t count) {
  orStop(serving->channel.receiveBytes(
      {static_cast<std::byte *>(address), size_t(count)}));
}

static int64_t takeWord() {
  int64_t word = 0;
  takeBytes(&word, sizeof(word));
  return word;
}

static const char *takeName() {
  serving->name.resize(takeWord());
  takeBytes(serving->name.data(), std::ssize(serving->name));
  return serving->name.c_str();
}

static void giveBytes(const void *address, int64_t count) {
  serving->reply.append(static_cast<const char *>(address), count);
}

static void giveWord(int64_t word) { giveBytes(&word, sizeof(word)); }

static void *noteBlock(void *block) {
  serving->allocated.insert(block);
  return block;
}

static void *allocateBlock(size_t bytes) {
  return noteBlock(std::malloc(bytes));
}

static void *resizeBlock(void *block, size_t bytes) {
  serving->allocated.erase(block);
  return noteBlock(std::realloc(block, bytes));
}

static void freeBlock(void *block) {
  serving->allocated.erase(block);
  std::free(block);
}

std::vector<std::pair<const char *, void *>>
sparseditto::serverFunctions(bool tracksMemory) {
  auto named = [](const char *name, auto *function) {
    return std::pair(name, reinterpret_cast<void *>(function));
  };
  std::vector all = {named(kTakeWord, takeWord), named(kTakeBytes, takeBytes),
                     named(kTakeName, takeName), named(kGiveWord, giveWord),
                     named(kGiveBytes, giveBytes)};
  if (tracksMemory)
    all.insert(all.end(),
               {named("malloc", allocateBlock), named("realloc", resizeBlock),
                named("free", freeBlock)});
  return all;
}

Status sparseditto::serve(const Channel &channel,
                          llvm::ArrayRef<void (*)(void **)> wrappers) {
  uint64_t number = 0;
  while (channel.receiveBytes(std::as_writable_bytes(std::span(&number, 1)))) {
    if (number >= wrappers.size() || !wrappers[number])
      return fail("there is no function number ", number, " to call");
    Serving call{channel};
    serving = &call;
    giveWord(0);
    wrappers[number](nullptr);
    serving = nullptr;
    for (void *block : call.allocated)
      std::free(block);
    std::fflush(stdout);
    SD_TRY(channel.sendBytes(std::as_bytes(std::span(call.reply))));
  }
  return ok();
}
