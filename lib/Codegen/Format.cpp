//===- Format.cpp - A layout and its design space -------------------------===//

#include "sparseditto/Codegen/Format.h"

using namespace sparseditto;

void Moves::vary(llvm::function_ref<void(Settings &)> change, size_t part) {
  Design design = origin;
  if (part == kEveryPart)
    llvm::for_each(design, change);
  else
    change(design[part]);
  offer(std::move(design));
}

void Moves::doubleAndHalve(int Settings::*member, size_t part) {
  int value = origin[part == kEveryPart ? 0 : part].*member;
  set(member, value * 2, part);
  set(member, value / 2, part);
}

void Moves::trade(int Settings::*a, int Settings::*b, size_t part) {
  for (auto [more, less] : {std::pair(a, b), std::pair(b, a)})
    vary(
        [&](Settings &s) {
          s.*more *= 2;
          s.*less /= 2;
        },
        part);
}

void Moves::step(const Setting &setting, size_t part) {
  for (int value :
       setting.stepsFrom(setting.get(origin[part == kEveryPart ? 0 : part])))
    vary([&](Settings &s) { setting.set(s, value); }, part);
}

void Format::move(Moves &moves) const {
  moves.step(*findSetting("block"));
  for (std::string_view name : taken)
    moves.step(*findSetting(name));
}

Designs Format::neighbours(const Workload &w, const Design &design) const {
  Moves moves(w, design, [&](Design moved) {
    return repair(w, design, std::move(moved));
  });
  move(moves);
  for (const Setting &setting : declared)
    moves.step(setting);
  return std::move(moves.found);
}
