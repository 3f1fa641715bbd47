//===- Vendor.h - cuSPARSE, opened on a device ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_VENDOR_H
#define SPARSEDITTO_MEASURE_VENDOR_H

#include "sparseditto/Measure/Cusparse.h"

namespace sparseditto {

class Vendor {
public:
  static Result<std::unique_ptr<Vendor>> open(Device &device);
  static Result<std::unique_ptr<Vendor>> open(Device &device,
                                              SharedLibrary library);
  ~Vendor();

  std::optional<std::string> version() const;

  const cusparse::Api api;
  /// It works on the device's own stream.
  cusparse::Handle handle = nullptr;

private:
  explicit Vendor(SharedLibrary library) : api{std::move(library)} {}
};

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_VENDOR_H
