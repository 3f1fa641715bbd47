//===- Arithmetic.cpp - Instructions that use only registers --------------===//

#include "Machine.h"

#include "sparseditto/Matrix/Half.h"

#include <bit>
#include <cfenv>
#include <cfloat>
#include <cmath>
#include <map>

using namespace sparseditto;
using namespace sparseditto::emulator::ptx;
using llvm::StringRef;
using Word = uint64_t;

static ElementType halfOf(Type type) {
  return type.kind == Type::Float ? ElementType::F16 : ElementType::BF16;
}

double Type::toReal(Word word) const {
  return bits == 64   ? std::bit_cast<double>(word)
         : bits == 32 ? std::bit_cast<float>(uint32_t(word))
                      : widenHalf(uint16_t(word), halfOf(*this));
}

Word Type::fromReal(double value) const {
  if (bits == 64)
    return std::bit_cast<Word>(value);
  // A GPU has one NaN for the results of these types.
  if (std::isnan(value))
    return llvm::maskTrailingOnes<Word>(bits - 1);
  return bits == 32 ? std::bit_cast<uint32_t>(float(value))
                    : roundToHalf(value, halfOf(*this));
}

/// The first operand gets a function of the others, as they are.
template <typename Function>
static Action assign(Instruction &op, size_t inputs, Function function) {
  op.leastOperands = 1 + inputs;
  return [=](Thread &t) {
    Word words[4] = {};
    for (size_t i = 0; i < inputs; ++i)
      words[i] = t.get(1 + i);
    t.set(0, function(words[0], words[1], words[2], words[3]));
  };
}

static Action decodeMultiplication(Instruction &op, Type type) {
  enum { Low, High, Wide };
  int part = op.takeOneOf({"lo", "hi", "wide"});
  return assign(
      op, op.name == "mad" ? 3 : 2, [=](Word a, Word b, Word c, Word) {
        auto wide = [&](Word word) {
          return type.kind == Type::Signed
                     ? __uint128_t(int64_t(type.extend(word)))
                     : __uint128_t(type.extend(word));
        };
        return Word(wide(a) * wide(b) >> (part == High ? type.bits : 0)) + c;
      });
}

static Word permuteBytes(Word a, Word b, Word selectors, Word) {
  Word bytes = b << 32 | uint32_t(a), result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    auto byte = int8_t(bytes >> 8 * (selectors & 7));
    result |= Word(uint8_t(selectors & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

static Word lookUpBits(Word a, Word b, Word c, Word table) {
  Word result = 0;
  for (int i = 0; i < 8; ++i)
    if (table >> i & 1)
      result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
  return result;
}

static Word shiftRight(Type type, Word word, uint32_t count) {
  word = type.extend(word);
  if (type.kind == Type::Signed)
    return int64_t(word) >> std::min(count, 63U);
  return count > 63 ? 0 : word >> count;
}

static Action decodeBits(Instruction &op, Type type) {
  StringRef name = op.name;
  auto unary = [&](auto function) {
    return assign(op, 1, [=](Word a, auto...) -> Word {
      return function(type.extend(a));
    });
  };
  if (name == "not")
    return unary(std::bit_not());
  if (name == "popc")
    return unary(std::popcount<Word>);
  if (name == "clz")
    return unary([=](Word a) { return type.bits - std::bit_width(a); });
  if (name == "brev")
    return unary(
        [=](Word a) { return llvm::reverseBits(a) >> (64 - type.bits); });
  if (name == "bfind" && type.kind == Type::Unsigned)
    return unary([=, counts = op.take("shiftamt")](Word a) -> Word {
      return a && counts ? type.bits - std::bit_width(a)
                         : Word(std::bit_width(a)) - 1;
    });
  if (name == "shl")
    return assign(op, 2, [](Word a, uint32_t count, auto...) {
      return count > 63 ? 0 : a << count;
    });
  if (name == "shr")
    return assign(op, 2, [=](Word a, uint32_t count, auto...) {
      return shiftRight(type, a, count);
    });
  if (name == "shf") {
    bool isLeft = op.takeOneOf({"r", "l"}),
         wraps = op.takeOneOf({"clamp", "wrap"});
    return assign(op, 3, [=](uint32_t low, Word high, uint32_t count, Word) {
      count = wraps ? count % 32 : std::min(count, 32U);
      return (high << 32 | low) >> (isLeft ? 32 - count : count);
    });
  }
  if (name == "bfe")
    return assign(op, 3, [=](Word a, uint8_t start, uint8_t size, Word) {
      return size ? Type{type.kind, std::min<unsigned>(size, 64)}.extend(
                        shiftRight(type, a, start))
                  : 0;
    });
  if (name == "bfi")
    return assign(op, 4, [](Word a, Word b, uint8_t start, uint8_t size) {
      if (start > 63)
        return b;
      Word mask = llvm::maskTrailingOnes<Word>(std::min<int>(size, 64));
      return (b & ~(mask << start)) | (a & mask) << start;
    });
  if (name == "prmt")
    return assign(op, 3, permuteBytes);
  return name == "lop3" ? assign(op, 4, lookUpBits) : nullptr;
}

static Action decodeInteger(Instruction &op, Type type) {
  StringRef name = op.name;
  auto binary = [&](auto function) {
    return assign(op, 2, [=](Word a, Word b, auto...) -> Word {
      a = type.extend(a);
      b = type.extend(b);
      return type.kind == Type::Signed
                 ? function(__int128_t(int64_t(a)), __int128_t(int64_t(b)))
                 : function(a, b);
    });
  };
  if (name == "add")
    return binary(std::plus());
  if (name == "sub")
    return binary(std::minus());
  if (name == "and")
    return binary(std::bit_and());
  if (name == "or")
    return binary(std::bit_or());
  if (name == "xor")
    return binary(std::bit_xor());
  if (name == "min" || name == "max")
    return binary(
        [isMin = name == "min", relu = op.take("relu")](auto a, auto b) {
          a = isMin ? std::min(a, b) : std::max(a, b);
          return relu ? std::max<decltype(a)>(a, 0) : a;
        });
  if (name == "div")
    return binary([](auto a, auto b) { return b ? a / b : ~b; });
  if (name == "rem")
    return binary([](auto a, auto b) { return b ? a % b : ~b; });
  if (name == "mul" || name == "mad")
    return decodeMultiplication(op, type);
  if (name == "neg" || name == "abs")
    return assign(op, 1, [=, always = name == "neg"](Word a, auto...) {
      return always || int64_t(type.extend(a)) < 0 ? -a : a;
    });
  return decodeBits(op, type);
}

static double flushed(double value) {
  return std::abs(value) < FLT_MIN ? std::copysign(0, value) : value;
}

static double saturated(double value) {
  return value > 0 ? std::min(value, 1.0) : 0;
}

/// -0 is below 0. Of a NaN and a number it gives the number.
static double lesser(double a, double b) {
  return a == b ? (std::signbit(a) ? a : b) : std::fmin(a, b);
}

/// Runs `action` with the instruction's way of rounding.
static Action withRounding(Instruction &op, Action action) {
  constexpr int kModes[] = {FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  op.takeOneOf({"rn", "approx", "full"});
  // roundToHalf has no other way.
  int mode = op.types[0].bits < 32 ? -1 : op.takeOneOf({"rz", "rm", "rp"});
  if (mode < 0)
    return action;
  return [action = std::move(action), mode = kModes[mode]](Thread &t) {
    std::fesetround(mode);
    action(t);
    std::fesetround(FE_TONEAREST);
  };
}

static Action decodeReal(Instruction &op, Type type) {
  using Function = double (*)(double, double, double);
#define SD_OF(inputs, value)                                                   \
  {                                                                            \
    inputs, [](double a, double b, double c) -> double { return value; }       \
  }
  static const std::map<StringRef, std::pair<size_t, Function>> kFunctions = {
      {"add", SD_OF(2, a + b)},
      {"sub", SD_OF(2, a - b)},
      {"mul", SD_OF(2, a * b)},
      {"div", SD_OF(2, a / b)},
      {"fma", SD_OF(3, std::fma(a, b, c))},
      {"min", SD_OF(2, lesser(a, b))},
      {"max", SD_OF(2, -lesser(-a, -b))},
      {"neg", SD_OF(1, -a)},
      {"abs", SD_OF(1, std::abs(a))},
      {"copysign", SD_OF(2, std::copysign(b, a))},
      {"rcp", SD_OF(1, 1 / a)},
      {"sqrt", SD_OF(1, std::sqrt(a))},
      {"rsqrt", SD_OF(1, 1 / std::sqrt(a))},
      {"ex2", SD_OF(1, std::exp2(a))},
      {"lg2", SD_OF(1, std::log2(a))},
      {"tanh", SD_OF(1, std::tanh(a))}};
  auto found = kFunctions.find(op.name);
  if (found == kFunctions.end())
    return nullptr;
  // For all others, to round twice is to round once.
  auto [inputs, function] =
      op.name == "fma" && type.bits == 32 ? std::pair<size_t, Function> SD_OF(
                                                3, std::fmaf(a, b, c))
                                          : found->second;
#undef SD_OF
  bool flushes = op.take("ftz") && type.bits == 32, saturates = op.take("sat"),
       keepsNan = op.take("NaN");
  auto compute = [=](Word a, Word b, Word c, Word) {
    Word result = 0;
    for (unsigned shift = 0; shift < 16 * type.count; shift += 16) {
      auto input = [&](Word word) {
        double value = type.toReal(word >> shift);
        return flushes ? flushed(value) : value;
      };
      double value = keepsNan && std::isunordered(input(a), input(b))
                         ? NAN
                         : function(input(a), input(b), input(c));
      value = saturates ? saturated(value) : flushes ? flushed(value) : value;
      result |= type.fromReal(value) << shift;
    }
    return result;
  };
  return withRounding(op, assign(op, inputs, compute));
}

static Action decodeComparison(Instruction &op, Type type) {
  // A bit for each of less, equal, greater and unordered.
  int relation =
      op.takeOneOf({"", "lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu",
                    "equ", "leu", "gtu", "neu", "geu"});
  if (relation < 0)
    relation = op.takeOneOf({"", "lo", "", "ls", "hi", "", "hs"});
  int join = op.takeOneOf({"and", "or", "xor"});
  if (relation < 0 || type.count > 1)
    return nullptr;
  op.leastOperands = join < 0 ? 3 : 4;
  return [=](Thread &t) {
    Word a = type.extend(t.get(1)), b = type.extend(t.get(2));
    std::partial_ordering order =
        type.isReal()               ? type.toReal(a) <=> type.toReal(b)
        : type.kind == Type::Signed ? int64_t(a) <=> int64_t(b)
                                    : a <=> b;
    bool holds = relation & (order < 0    ? 1
                             : order == 0 ? 2
                             : order > 0  ? 4
                                          : 8),
         other = join >= 0 && t.get(3) & 1;
    for (size_t i = 0; i < t.items(0); ++i, holds = !holds)
      t.set(0,
            join == 0   ? holds && other
            : join == 1 ? holds || other
                        : holds != other,
            i);
  };
}

static Word toInteger(Type type, double value) {
  if (std::isnan(value))
    return 0;
  bool isSigned = type.kind == Type::Signed;
  double end = std::ldexp(1, int(type.bits - isSigned));
  if (value >= end)
    return llvm::maskTrailingOnes<Word>(type.bits - isSigned);
  return value < 0 ? int64_t(std::max(value, isSigned ? -end : 0))
                   : Word(value);
}

static Action decodeConversion(Instruction &op) {
  if (op.take("tf32") && op.take("rna"))
    return assign(op, 1, [](uint32_t a, auto...) {
      return ((~a & 0x7f800000) ? a + 0x1000 : a) & ~0x1fffU;
    });
  if (op.types.size() != 2)
    return nullptr;
  Type to = op.types[0], from = op.types[1];
  if (!to.isReal() && !from.isReal())
    return assign(op, 1,
                  [=](Word a, auto...) { return to.extend(from.extend(a)); });
  double (*const kWhole[])(double) = {[](double a) { return a; },
                                      std::nearbyint, std::trunc, std::floor,
                                      std::ceil};
  auto *whole = kWhole[1 + op.takeOneOf({"rni", "rzi", "rmi", "rpi"})];
  bool flushes = op.take("ftz"), saturates = op.take("sat");
  auto convert = [=](Word word) {
    word = from.extend(word);
    double value = from.isReal()               ? from.toReal(word)
                   : from.kind == Type::Signed ? double(int64_t(word))
                                               : double(word);
    value = whole(flushes ? flushed(value) : value);
    return to.isReal() ? to.fromReal(saturates ? saturated(value) : value)
                       : toInteger(to, value);
  };
  return withRounding(op, assign(op, to.count, [=](Word a, Word b, auto...) {
                        return to.count == 1 ? convert(a)
                                             : convert(a) << 16 | convert(b);
                      }));
}

/// Either side may be a list of the other's pieces.
static Action decodeMove(Instruction &op, Type type) {
  op.leastOperands = 2;
  return [=](Thread &t) {
    size_t sources = t.items(1), targets = t.items(0);
    Type piece{Type::Unsigned,
               std::max(1U, unsigned(type.bits * type.count / sources))};
    Word word = 0;
    for (size_t i = 0; i < sources; ++i)
      word |= piece.extend(t.get(1, i)) << i * piece.bits;
    for (size_t i = 0; i < targets; ++i)
      t.set(0, word >> i * (type.bits / targets), i);
  };
}

Action emulator::ptx::decodeArithmetic(Instruction &op) {
  if (op.types.empty())
    return nullptr;
  Type type = op.types[0];
  if (op.name == "mov")
    return decodeMove(op, type);
  if (op.name == "selp")
    return assign(op, 3,
                  [](Word a, Word b, Word c, Word) { return c & 1 ? a : b; });
  if (op.name == "setp")
    return decodeComparison(op, type);
  if (op.name == "cvt")
    return decodeConversion(op);
  return type.isReal() ? decodeReal(op, type) : decodeInteger(op, type);
}
