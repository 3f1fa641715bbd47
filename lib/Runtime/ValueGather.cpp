//===- ValueGather.cpp - From the caller's values to ours -----------------===//
//
// The runtime has no compiler and plans know only sorted patterns, so this one
// kernel is written out, for the emulator and for the GPU. Both forms are:
//
//   if (i < count) {
//     double sum = -0.0, lost = 0;
//     for (p = starts[i]; p < starts[i + 1]; ++p) {
//       double term = given[sources[p]], next = sum + term, taken = next - sum;
//       lost += (sum - (next - taken)) + (term - taken);
//       sum = next;
//     }
//     gathered[i] = lost < 0 || lost > 0 ? sum + lost : sum;
//   }
//
// `lost` collects the exact error of each addition (Knuth's two-sum), so any
// number of duplicates stays within f64's bound. It is NaN beside an infinity.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Runtime/ValueGather.h"

using namespace sparseditto;

static constexpr int kBlock = 256;

static constexpr const char *kIr = R"mlir(
gpu.module @kernels {
  gpu.func @gather_values(%count: i32, %starts: !llvm.ptr, %sources: !llvm.ptr,
      %given: !llvm.ptr, %gathered: !llvm.ptr) kernel
      attributes {known_block_size = array<i32: $BLOCK, 1, 1>} {
    %one = arith.constant 1 : i32
    %size = arith.constant $BLOCK : i32
    %blockId = gpu.block_id x
    %threadId = gpu.thread_id x
    %block = arith.index_castui %blockId : index to i32
    %thread = arith.index_castui %threadId : index to i32
    %first = arith.muli %block, %size : i32
    %i = arith.addi %first, %thread : i32
    %exists = arith.cmpi ult, %i, %count : i32
    scf.if %exists {
      %beginAt = llvm.getelementptr %starts[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i32
      %endAt = llvm.getelementptr %beginAt[1] : (!llvm.ptr) -> !llvm.ptr, i32
      %begin = sparseditto.load plain %beginAt, 4 : !llvm.ptr -> i32
      %end = sparseditto.load plain %endAt, 4 : !llvm.ptr -> i32
      %zero = arith.constant -0.0 : f64
      %total:2 = scf.for %p = %begin to %end step %one
          iter_args(%sum = %zero, %lost = %zero) -> (f64, f64) : i32 {
        %sourceAt = llvm.getelementptr %sources[%p] : (!llvm.ptr, i32) -> !llvm.ptr, i32
        %source = sparseditto.load plain %sourceAt, 4 : !llvm.ptr -> i32
        %valueAt = llvm.getelementptr %given[%source] : (!llvm.ptr, i32) -> !llvm.ptr, $TYPE
        %value = sparseditto.load plain %valueAt, $BYTES : !llvm.ptr -> $TYPE
        %wide = $IR_WIDEN %value : $TYPE to f64
        %next = arith.addf %sum, %wide : f64
        %taken = arith.subf %next, %sum : f64
        %kept = arith.subf %next, %taken : f64
        %ofSum = arith.subf %sum, %kept : f64
        %ofTerm = arith.subf %wide, %taken : f64
        %error = arith.addf %ofSum, %ofTerm : f64
        %allLost = arith.addf %lost, %error : f64
        scf.yield %next, %allLost : f64, f64
      }
      %isInexact = arith.cmpf one, %total#1, %zero : f64
      %mended = arith.addf %total#0, %total#1 : f64
      %best = arith.select %isInexact, %mended, %total#0 : f64
      %result = $IR_NARROW %best : f64 to $TYPE
      %resultAt = llvm.getelementptr %gathered[%i] : (!llvm.ptr, i32) -> !llvm.ptr, $TYPE
      sparseditto.store plain %resultAt, %result : !llvm.ptr, $TYPE
    }
    gpu.return
  }
})mlir";

static constexpr const char *kPtx = R"ptx(
.version 7.0
.target sm_80
.address_size 64

.visible .entry gather_values(.param .u32 count, .param .u64 starts,
    .param .u64 sources, .param .u64 given, .param .u64 gathered) {
  .reg .pred %more, %inexact;
  .reg .u32 %block, %thread, %i, %n, %p, %end, %source;
  .reg .u64 %starts, %sources, %given, %gathered, %at;
  .reg .$TYPE %value;
  .reg .f64 %wide, %sum, %lost, %next, %taken, %error;

  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, $BLOCK, %thread;
  ld.param.u32 %n, [count];
  setp.lt.u32 %more, %i, %n;
  @!%more ret;
  ld.param.u64 %starts, [starts];
  ld.param.u64 %sources, [sources];
  ld.param.u64 %given, [given];
  ld.param.u64 %gathered, [gathered];
  mad.wide.u32 %at, %i, 4, %starts;
  ld.u32 %p, [%at];
  ld.u32 %end, [%at+4];
  mov.f64 %sum, 0d8000000000000000;
  mov.f64 %lost, %sum;
next:
  mad.wide.u32 %at, %p, 4, %sources;
  ld.u32 %source, [%at];
  mad.wide.u32 %at, %source, $BYTES, %given;
  ld.$TYPE %value, [%at];
  $PTX_WIDEN %wide, %value;
  add.rn.f64 %next, %sum, %wide;
  sub.rn.f64 %taken, %next, %sum;
  sub.rn.f64 %error, %next, %taken;
  sub.rn.f64 %error, %sum, %error;
  sub.rn.f64 %wide, %wide, %taken;
  add.rn.f64 %error, %error, %wide;
  add.rn.f64 %lost, %lost, %error;
  mov.f64 %sum, %next;
  add.u32 %p, %p, 1;
  setp.lt.u32 %more, %p, %end;
  @%more bra next;
  setp.ne.f64 %inexact, %lost, 0d0000000000000000;
  @%inexact add.rn.f64 %sum, %sum, %lost;
  $PTX_NARROW %value, %sum;
  mad.wide.u32 %at, %i, $BYTES, %gathered;
  st.$TYPE [%at], %value;
  ret;
}
)ptx";

static std::string instantiate(std::string text, ElementType type) {
  bool isNarrow = type == ElementType::F32;
  const std::pair<std::string_view, std::string> words[] = {
      {"$BLOCK", concat(kBlock)},
      {"$TYPE", nameOf(type)},
      {"$BYTES", concat(sizeOf(type))},
      {"$IR_WIDEN", isNarrow ? "arith.extf" : "arith.bitcast"},
      {"$IR_NARROW", isNarrow ? "arith.truncf" : "arith.bitcast"},
      {"$PTX_WIDEN", isNarrow ? "cvt.f64.f32" : "mov.f64"},
      {"$PTX_NARROW", isNarrow ? "cvt.rn.f32.f64" : "mov.f64"}};
  for (const auto &[word, meaning] : words)
    for (size_t at; (at = text.find(word)) != std::string::npos;)
      text.replace(at, word.size(), meaning);
  return text;
}

Result<ValueGather> ValueGather::create(Device &device, ElementType type,
                                        const ValueSources &order) {
  ValueGather self;
  self.givenCount = order.valueCount;
  self.elementBytes = sizeOf(type);
  if (order.sources.empty())
    return self;
  self.count = std::ssize(order.starts) - 1;
  SD_ASSIGN(self.kernel, device.load({"gather_values", instantiate(kIr, type),
                                      instantiate(kPtx, type), 80}));
  SD_ASSIGN(self.starts, device.copyToDevice(order.starts));
  SD_ASSIGN(self.sources, device.copyToDevice(order.sources));
  SD_ASSIGN(self.gathered, device.allocate(self.count * self.elementBytes));
  return self;
}

Result<DeviceAddress> ValueGather::apply(DeviceAddress values, Stream stream) {
  if (!kernel)
    return values;
  uint64_t words[] = {uint64_t(count), starts.address(), sources.address(),
                      values, gathered.address()};
  void *arguments[] = {words, words + 1, words + 2, words + 3, words + 4};
  SD_TRY(kernel->launch(
      {.gridX = uint32_t((count + kBlock - 1) / kBlock), .block = kBlock},
      arguments, stream));
  return gathered.address();
}
