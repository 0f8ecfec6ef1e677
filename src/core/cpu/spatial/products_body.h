// The kernels of products.h for one instruction set. products.cpp includes this once for each, in a namespace that
// defines Floats, kVectors, multiply_add(), sign_bits() and least_lane(), with ZF_TARGET set.

using Words = uint32_t __attribute__((vector_size(sizeof(Floats))));

constexpr uint32_t kWidth = sizeof(Floats) / sizeof(float);

ZF_TARGET inline Floats load(const float* values) {
  Floats vector;
  memcpy(&vector, values, sizeof(vector));
  return vector;
}

// Subtracting 0 changes no value, so the compiler leaves it out. Adding it would change -0.
ZF_TARGET inline Floats spread(float value) { return value - Floats{}; }

// The scores of the band with kVectors vectors of slots, from `first` on.
ZF_TARGET __attribute__((always_inline)) inline void score(const Band& band, const RoughPanel& panel, uint32_t first,
                                                           Floats (&sums)[kBandSize][kVectors]) {
#pragma GCC unroll 8
  for (uint32_t row = 0; row < kBandSize; ++row) {
#pragma GCC unroll 4
    for (uint32_t part = 0; part < kVectors; ++part) {
      sums[row][part] = load(panel.terms + first + part * kWidth) + band.terms[row];
    }
  }
  const float* values = panel.values + first;
  for (int axis = 0; axis < panel.width; ++axis, values += kPanelSize) {
    Floats others[kVectors];
#pragma GCC unroll 4
    for (uint32_t part = 0; part < kVectors; ++part) others[part] = load(values + part * kWidth);
#pragma GCC unroll 8
    for (uint32_t row = 0; row < kBandSize; ++row) {
      const Floats own = spread(band.points[row][axis]);
#pragma GCC unroll 4
      for (uint32_t part = 0; part < kVectors; ++part) {
        sums[row][part] = multiply_add(own, others[part], sums[row][part]);
      }
    }
  }
}

ZF_TARGET inline void screen(const Band& band, const RoughPanel& panel, SlotMask* passed) {
  std::fill_n(passed, kBandSize, SlotMask{});
  for (uint32_t first = 0; first < panel.size; first += kVectors * kWidth) {
    Floats sums[kBandSize][kVectors];
    score(band, panel, first, sums);
#pragma GCC unroll 8
    for (uint32_t row = 0; row < kBandSize; ++row) {
      Words all = ~Words{};
#pragma GCC unroll 4
      for (uint32_t part = 0; part < kVectors; ++part) all &= reinterpret_cast<Words>(sums[row][part]);
      if (sign_bits(reinterpret_cast<Floats>(all)) == low_bits(kWidth)) continue;
#pragma GCC unroll 4
      for (uint32_t part = 0; part < kVectors; ++part) {
        const uint32_t slot = first + part * kWidth;
        passed[row][slot / 32] |= (sign_bits(sums[row][part]) ^ low_bits(kWidth)) << slot % 32;
      }
    }
  }
}

ZF_TARGET inline void least_shortfalls(const Band& band, const RoughPanel& panel, uint32_t first_column, float* least) {
  constexpr uint32_t kHubBits = spatial::Shortfall::kHubBits;
  Words lanes;
  for (uint32_t lane = 0; lane < kWidth; ++lane) lanes[lane] = lane;
  Floats lowest[kBandSize];
  for (Floats& vector : lowest) vector = spread(spatial::kOutOfReach);
  for (uint32_t first = 0; first < panel.size; first += kVectors * kWidth) {
    Floats sums[kBandSize][kVectors];
    score(band, panel, first, sums);
#pragma GCC unroll 4
    for (uint32_t part = 0; part < kVectors; ++part) {
      const Words columns = (lanes + (first_column + first + part * kWidth)) & kHubBits;
#pragma GCC unroll 8
      for (uint32_t row = 0; row < kBandSize; ++row) {
        const auto marked = reinterpret_cast<Floats>((reinterpret_cast<Words>(-sums[row][part]) & ~kHubBits) | columns);
        lowest[row] = marked < lowest[row] ? marked : lowest[row];
      }
    }
  }
  for (uint32_t row = 0; row < kBandSize; ++row) least[row] = least_lane(lowest[row]);
}

ZF_TARGET inline void shortfalls(const float* point, float term, const RoughPanel& panel, float* found) {
  constexpr uint32_t kAtOnce = 8;
  for (uint32_t first = 0; first < kPanelSize; first += kAtOnce * kWidth) {
    Floats sums[kAtOnce];
#pragma GCC unroll 8
    for (uint32_t part = 0; part < kAtOnce; ++part) sums[part] = -(load(panel.terms + first + part * kWidth) + term);
    for (int axis = 0; axis < panel.width; ++axis) {
      const float* values = panel.values + axis * kPanelSize + first;
#pragma GCC unroll 8
      for (uint32_t part = 0; part < kAtOnce; ++part) {
        sums[part] = multiply_add(spread(-point[axis]), load(values + part * kWidth), sums[part]);
      }
    }
    memcpy(found + first, sums, sizeof(sums));
  }
}

ZF_TARGET inline SlotMask within_reach(const float* own_leads, float other_lead, float closeness,
                                       const float* reaches) {
  SlotMask near{};
#pragma GCC unroll 32
  for (uint32_t slot = 0; slot < kPanelSize; slot += kWidth) {
    const Floats gap = (load(own_leads + slot) + other_lead) * closeness;
    const Floats spare = load(reaches + slot) - (gap > 0 ? gap : Floats{});
    near[slot / 32] |= (sign_bits(spare) ^ low_bits(kWidth)) << slot % 32;
  }
  return near;
}

ZF_TARGET inline SlotMask unlike(const uint32_t* labels, uint32_t own) {
  SlotMask others{};
#pragma GCC unroll 32
  for (uint32_t slot = 0; slot < kPanelSize; slot += kWidth) {
    Words some;
    memcpy(&some, labels + slot, sizeof(some));
    others[slot / 32] |= sign_bits(reinterpret_cast<Floats>((some != own) & (some != spatial::kNoRow))) << slot % 32;
  }
  return others;
}

constexpr ProductKernels kKernels = {screen, least_shortfalls, shortfalls, within_reach, unlike};
