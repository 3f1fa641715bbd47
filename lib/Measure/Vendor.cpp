//===- Vendor.cpp - cuSPARSE, opened on a device --------------------------===//

#include "sparseditto/Measure/Cusparse.h"
#include "sparseditto/Runtime/CudaToolkit.h"

using namespace sparseditto;

Vendor::~Vendor() {
  if (handle)
    api.destroy(handle);
}

Result<std::unique_ptr<Vendor>> Vendor::open(Device &device) {
  SD_ASSIGN(SharedLibrary library,
            openCudaLibrary("libcusparse", {"libnvJitLink"}));
  return open(device, std::move(library));
}

Result<std::unique_ptr<Vendor>> Vendor::open(Device &device,
                                             SharedLibrary library) {
  std::unique_ptr<Vendor> self(new Vendor(std::move(library)));
  SD_TRY(self->api.library.checkComplete());
  if (self->api.create(&self->handle) ||
      self->api.setStream(self->handle, device.stream()))
    return fail("cuSPARSE does not start");
  return self;
}

std::optional<std::string> Vendor::version() const {
  int major, minor, patch;
  if (api.getProperty(0, &major) || api.getProperty(1, &minor) ||
      api.getProperty(2, &patch))
    return std::nullopt;
  return concat(major, ".", minor, ".", patch);
}
