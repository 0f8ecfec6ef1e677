// Z-order keys, and where sorted keys are cut into cells.
#pragma once

#include "spatial/tree/tree.h"

namespace zf::spatial {

// A grid of cubes over a box, with as many cubes on a side as a key has room for.
class ZCurve {
 public:
  ZCurve(int axes, int room) : axes_(axes), bits_(smaller(32, room / axes)) {
    // Step s leaves the bits in blocks of 16 >> s, each where its lowest bit finally belongs.
    for (int step = 0; step < kSteps; ++step) {
      const int block = 16 >> step;
      shift_[step] = block < bits_ ? block * (axes - 1) : 0;
      for (int bit = 0; bit < bits_; ++bit) mask_[step] |= 1ULL << (bit / block * block * axes + bit % block);
    }
  }

  ZF_HD int key_bits() const { return bits_ * axes_; }

  // Cubes per unit of length, for a box whose longest side is `side`.
  ZF_HD double density(double side) const { return side > 0 ? static_cast<double>(1ULL << bits_) / side : 0; }

  ZF_HD uint64_t key(const Source& source, uint32_t point, const double* low, double density) const {
    const auto last = static_cast<double>((1ULL << bits_) - 1);
    uint64_t key = 0;
    for (int axis = 0; axis < axes_; ++axis) {
      uint64_t cube = static_cast<uint32_t>(smaller((source.at(point, axis) - low[axis]) * density, last));
      for (int step = 0; step < kSteps; ++step) cube = (cube | cube << shift_[step]) & mask_[step];
      key = key << 1 | cube;
    }
    return key;
  }

 private:
  static constexpr int kSteps = 5;
  int axes_;
  int bits_;
  int shift_[kSteps] = {};
  uint64_t mask_[kSteps] = {};
};

// Whether a cell starts at `at`, because the smallest z-order cell that holds both that key and the one before is too
// full. If so, the height of that cell in bits, and otherwise 0.
template <class Key>
ZF_HD int cut_height(const Key* keys, size_t count, size_t at) {
  if (at == 0 || keys[at] == keys[at - 1]) return 0;
  const int height = bit_width(keys[at] ^ keys[at - 1]);
  const auto inside = [&](size_t other) { return other < count && bit_width(keys[other] ^ keys[at]) <= height; };
  // An index below 0 wraps round, and is outside too.
  if (!inside(at - kCellSize / 2) && !inside(at + kCellSize / 2)) return 0;
  size_t first = at;
  for (size_t step = kCellSize; step > 0; step /= 2) {
    if (inside(first - step)) first -= step;
  }
  return inside(first + kCellSize) ? height : 0;
}

}  // namespace zf::spatial
