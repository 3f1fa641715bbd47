//===- StandardHeaders.cpp - C++'s own headers, for NVRTC -----------------===//
//
// Most stand for the toolkit's <cuda/std/...>. The rest add what that lacks in
// some versions, and name what NVRTC has built in.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/Written.h"

using namespace sparseditto;

static constexpr const char *kFloat = R"cuda(
#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
)cuda";

static constexpr const char *kMath = R"cuda(
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
#ifndef NAN
#define NAN __int_as_float(0x7fffffff)
#endif
#define M_PI 3.14159265358979323846
namespace std {
using ::abs, ::ceil, ::copysign, ::cos, ::exp, ::exp2, ::fabs, ::fabsf, ::floor,
    ::fma, ::fmaf, ::fmax, ::fmaxf, ::fmin, ::fminf, ::fmod, ::frexp,
    ::isfinite, ::isinf, ::isnan, ::ldexp, ::log, ::log2, ::pow, ::rint,
    ::round, ::signbit, ::sin, ::sqrt, ::sqrtf, ::tanh, ::trunc;
}
)cuda";

static constexpr const char *kAlgorithm = R"cuda(
#include <utility>
namespace std {
template <typename T>
constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }
template <typename T>
constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }
template <typename T>
constexpr const T &clamp(const T &value, const T &least, const T &most) {
  return value < least ? least : most < value ? most : value;
}
}
)cuda";

const std::map<std::string, std::string> &sparseditto::standardHeaders() {
  static const auto all = [] {
    std::map<std::string, std::string> headers = {
        {"algorithm", kAlgorithm},
        {"cassert", ""},
        {"cfloat", kFloat},
        {"cmath", kMath},
        {"cstdio", "#include <cstddef>\n"},
        {"cstdlib", "#include <cstddef>\nnamespace std { using ::abs; }\n"},
        {"cstring",
         "#include <cstddef>\nnamespace std { using ::memcpy, ::memset; }\n"}};
    for (const char *name :
         {"array", "bit", "climits", "concepts", "cstddef", "cstdint",
          "functional", "limits", "tuple", "type_traits", "utility"})
      headers[name] =
          concat("#include <cuda/std/", name,
                 ">\nnamespace cuda::std {}\n"
                 "namespace std { using namespace ::cuda::std; }\n");
    for (const char *name : {"assert", "float", "limits", "math", "stddef",
                             "stdint", "stdio", "stdlib", "string"})
      headers[concat(name, ".h")] = concat("#include <c", name, ">\n");
    for (auto &[name, text] : headers)
      text.insert(0, "#pragma once\n");
    headers["sparseditto.cuh"] = deviceHeader();
    return headers;
  }();
  return all;
}
