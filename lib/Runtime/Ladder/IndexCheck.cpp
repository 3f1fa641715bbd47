//===- IndexCheck.cpp - A verdict that may be on its way ------------------===//

#include "IndexCheck.h"

#include "sparseditto/Support/OutOfMemory.h"

using namespace sparseditto;
using namespace sparseditto::ladder;

Status IndexCheck::start(std::shared_ptr<Instance> borrowed, Stream on) {
  Status status = catchOutOfMemory([&] { return borrowed->call(on); });
  // The steps before a failure may still be using the workspace.
  if (!status)
    (void)device.synchronize(on);
  else
    preparer = std::move(borrowed);
  stream = on;
  return status;
}

IndexCheck::~IndexCheck() {
  // The workspace is the pool's again afterwards.
  (void)catchOutOfMemory([&]() -> Status {
    if (!preparer)
      return ok();
    // At exit the driver may be gone, and the mailbox with it.
    RelaxedCapture relaxed(device);
    SD_TRY(device.synchronize(device.stream()));
    return await();
  });
}

Status IndexCheck::await() {
  if (preparer) {
    RelaxedCapture relaxed(device);
    SD_ASSIGN(DeviceAddress mailbox, preparer->lookUp("mailbox"));
    SD_TRY(device.receive(mailbox, {&isBad, 1}, std::nullopt));
    preparer = nullptr;
  }
  return isBad ? fail(Ladder::kBadIndex) : ok();
}
