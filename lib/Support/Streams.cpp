//===- Streams.cpp - Outputs that are written bit by bit ------------------===//

#include "sparseditto/Support/Streams.h"
#include "Destination.h"

#include <cerrno>
#include <map>
#include <mutex>

using namespace sparseditto;

bool sparseditto::isStream(const std::string &path) {
  Result<Destination> destination = Destination::of(path);
  return destination && destination->isStream;
}

Status sparseditto::continueStream(const std::string &path,
                                   std::string_view bytes) {
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, int> openFifos;
  std::lock_guard lock(mutex);
  SD_ASSIGN(Destination destination, Destination::of(path));
  if (auto status = destination.status();
      status && S_ISFIFO(status->st_mode) && destination.descriptor < 0) {
    int &fifo = openFifos.try_emplace({status->st_dev, status->st_ino}, -1)
                    .first->second;
    if (fifo < 0 && (fifo = destination.openStream()) < 0)
      return cannotWrite(path, errno);
    int error = writeAll(fifo, bytes);
    return error ? cannotWrite(path, error) : ok();
  }
  return writeFile(path, {bytes});
}

Status GrowingFile::save(std::string_view contents) {
  if (!isStream(path))
    return writeFile(path, {contents});
  return continueStream(path,
                        contents.substr(std::exchange(sent, contents.size())));
}
