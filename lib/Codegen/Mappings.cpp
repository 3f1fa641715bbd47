//===- Mappings.cpp - Settings that proposals start from ------------------===//
//
// The thresholds come from measurements on an H100.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/Mappings.h"

using namespace sparseditto;

int sparseditto::powerOfTwoNear(double value, int least, int most) {
  return int(
      std::bit_floor(unsigned(std::clamp<double>(value * 1.4, least, most))));
}

Settings sparseditto::mapping(const Workload &w, int tile, int bytes) {
  Settings s;
  tile = std::min<int>(tile, std::bit_ceil(unsigned(w.width)));
  s.vector = std::min(tile, bytes / int(w.elementBytes));
  s.lanes = std::min(kWarpSize, tile / s.vector);
  s.overlap = w.target.sm >= 90;
  s.streamResult = !w.isVector() && !w.fitsL2();
  if (w.width >= 32 && !w.fitsL2() && w.f.maxRow < 2048)
    s.block = 128;
  if (w.isVector() && !w.fitsL2())
    s.cache = CachePolicy::Stream;
  return s;
}

std::vector<Settings> sparseditto::mappings(const Workload &w) {
  std::vector<Settings> all = {mapping(w)};
  if (w.width >= 8 && (w.f.meanRow >= 5 || w.width > 32))
    all.insert(w.f.meanRow < 12 || w.width == 8 ? all.end() : all.begin(),
               mapping(w, 128, 32));
  // With 16 bits, eight columns are one access and so come first.
  if (w.gatheredBytes == 2 && w.width >= 16 && all.front().vector < 8)
    all.insert(all.begin(), mapping(w, 128, 32));
  if (w.width > 128)
    all.insert(all.begin() + 1, mapping(w, 256, 32));
  if (w.width > 64)
    all.insert(w.f.rows < 1e5 ? all.begin() : all.end(), mapping(w, 64, 32));
  if (w.width > 32 && (w.fitsL2() || w.f.meanRow >= 24))
    all.push_back(mapping(w, 32, w.fitsL2() ? 16 : 32));
  return all;
}

int sparseditto::fillingCut(const Workload &w, const Settings &s) {
  double threads = w.target.multiprocessors * 1024.0;
  // Among uneven rows, the longest piece must end long before the whole does.
  if (w.width > 8 && w.f.rowSpread > 1)
    threads *= 2;
  return powerOfTwoNear(w.f.entries * w.width / s.vector / threads,
                        w.isVector() ? 2 : 4, w.isVector() ? 128 : 256);
}

IndexCode sparseditto::plainIndex(const Workload &w) {
  return w.f.cols <= 65536 ? IndexCode::I16 : IndexCode::I32;
}

std::vector<IndexCode> sparseditto::indexCodes(const Workload &w) {
  std::vector<IndexCode> codes;
  if (w.isVector() && w.f.cols > 65536 && w.f.entries > 1e6) {
    if (w.f.near8 > 0.9)
      codes.push_back(IndexCode::Delta8);
    if (w.f.near16 > 0.7)
      codes.push_back(IndexCode::Delta16);
  }
  codes.push_back(plainIndex(w));
  return codes;
}
