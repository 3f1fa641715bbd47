//===- Channel.cpp - Messages between two processes -----------------------===//

#include "sparseditto/Measure/Channel.h"

#include "sparseditto/Support/Interrupt.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/FormatVariadic.h"

#include <poll.h>
#include <sys/socket.h>

using namespace sparseditto;
using llvm::json::Object;

Status Channel::sendBytes(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    ssize_t sent = llvm::sys::RetryAfterSignal(-1, ::send, socket, bytes.data(),
                                               bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0)
      return fail("the connection is closed");
    bytes = bytes.subspan(sent);
  }
  return ok();
}

Status Channel::receiveBytes(std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    ssize_t got = llvm::sys::RetryAfterSignal(-1, ::recv, socket, bytes.data(),
                                              bytes.size(), 0);
    if (got <= 0)
      return fail("the connection is closed");
    bytes = bytes.subspan(got);
  }
  return ok();
}

Status Channel::send(Object message) const {
  std::string text =
      llvm::formatv("{0}", llvm::json::Value(std::move(message)));
  auto size = uint32_t(text.size());
  SD_TRY(sendBytes(std::as_bytes(std::span(&size, 1))));
  return sendBytes(std::as_bytes(std::span(text)));
}

Result<Object> Channel::receive() const {
  uint32_t size;
  SD_TRY(receiveBytes(std::as_writable_bytes(std::span(&size, 1))));
  std::string text(size, '\0');
  SD_TRY(receiveBytes(std::as_writable_bytes(std::span(text))));
  llvm::Expected<llvm::json::Value> value = llvm::json::parse(text);
  if (!value)
    return fail(llvm::toString(value.takeError()));
  if (!value->getAsObject())
    return fail("a message is not a JSON object");
  return std::move(*value->getAsObject());
}

bool Channel::await(double seconds) const {
  pollfd wanted{socket, POLLIN, 0};
  return waitUntil(
      [&](int milliseconds) { return poll(&wanted, 1, milliseconds) > 0; },
      seconds);
}
