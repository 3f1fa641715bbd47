//===- Channel.h - Messages between two processes ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_CHANNEL_H
#define SPARSEDITTO_MEASURE_CHANNEL_H

#include "sparseditto/Measure/Fields.h"

namespace sparseditto {

/// One end of a socket. A message is a JSON object; arrays that go with it
/// follow as raw bytes. A reply has a "result" or a "failure".
class Channel {
public:
  explicit Channel(int socket) : socket(socket) {}

  Status send(llvm::json::Object message) const;
  Status sendBytes(std::span<const std::byte> bytes) const;
  Result<llvm::json::Object> receive() const;
  Status receiveBytes(std::span<std::byte> bytes) const;
  /// False if nothing arrives in time, or before an interrupt.
  bool await(double seconds) const;

private:
  int socket;
};

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_CHANNEL_H
