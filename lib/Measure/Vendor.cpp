//===- Vendor.cpp - cuSPARSE, opened on a device --------------------------===//

#include "sparseditto/Measure/Cublas.h"
#include "sparseditto/Measure/Cusparse.h"
#include "sparseditto/Runtime/CudaToolkit.h"

using namespace sparseditto;

Vendor::Vendor(Device &device, SharedLibrary library)
    : api{std::move(library)}, device(device) {}

Vendor::~Vendor() {
  if (handle)
    api.destroy(handle);
}

Result<std::unique_ptr<Vendor>> Vendor::open(Device &device) {
  SD_ASSIGN(SharedLibrary library,
            openCudaLibrary("libcusparse", {"libnvJitLink"}));
  SD_ASSIGN(auto self, open(device, std::move(library)));
  self->findCublas = [] {
    return openCudaLibrary("libcublas", {"libcublasLt"});
  };
  if (const char *file = std::getenv("SPARSEDITTO_CUSPARSE"); file && *file) {
    Result<SharedLibrary> other = SharedLibrary::open({file});
    auto newer = other ? open(device, std::move(*other)) : other.failure();
    if (!newer)
      return fail("SPARSEDITTO_CUSPARSE: ", newer.message());
    self->newer = std::move(*newer);
  }
  return self;
}

Result<std::unique_ptr<Vendor>> Vendor::open(Device &device,
                                             SharedLibrary library) {
  std::unique_ptr<Vendor> self(new Vendor(device, std::move(library)));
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

bool Vendor::plansSpMV() const {
  int major, minor;
  return !api.getProperty(0, &major) && !api.getProperty(1, &minor) &&
         std::pair(major, minor) >= std::pair(12, 9);
}

const Cublas *Vendor::cublas() const {
  if (!dense) {
    dense.emplace();
    if (Result<SharedLibrary> library = findCublas ? findCublas() : fail(""))
      if (auto opened = Cublas::open(device, std::move(*library)))
        dense = std::move(*opened);
  }
  return dense->get();
}
