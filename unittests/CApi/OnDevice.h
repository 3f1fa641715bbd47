//===- OnDevice.h - A matrix for a ladder -----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_CAPI_ONDEVICE_H
#define SPARSEDITTO_UNITTESTS_CAPI_ONDEVICE_H

#include "Fixture.h"

#include "sparseditto/Runtime/Ladder.h"
#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

struct OnDevice {
  OnDevice(Device &device, const CsrMatrix &a,
           ElementType type = ElementType::F32)
      : rowPtr(orAbort(device.copyToDevice(a.rowPtr))),
        colIdx(orAbort(device.copyToDevice(a.colIdx))),
        values(orAbort(device.copyToDevice(orAbort(
            convertValues(a.values, isHalf(type) ? ElementType::F32 : type))))),
        arrays{
            a.rows,           a.cols,           a.entries(), rowPtr.address(),
            colIdx.address(), values.address(), type} {}

  DeviceBuffer rowPtr, colIdx, values;
  CsrArrays arrays;
};

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_CAPI_ONDEVICE_H
