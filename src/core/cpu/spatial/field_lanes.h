// The Lanes of spatial/field/walk.h on the CPU: one thread plays 32 lanes, with the vectors of some instruction set.
//
// Only an instruction set's own few functions name their target. The code around them gets it by being inlined into
// field.cpp's flattened functions. Vectors pass between the two by reference, so it is right without inlining too.
#pragma once

#include <array>

#include "cpu/simd.h"
#include "spatial/field/walk.h"

namespace zf::cpu {

using field::kLanes;

template <class T, int Bytes>
struct VectorOf {
  using Type __attribute__((vector_size(Bytes))) = T;
};

struct BaselineSet {
  static constexpr int kBytes = 16;

  template <class Real, class Vector>
  static void fill(Vector& vector, Real value) {
    vector = value - Vector{};
  }
  template <class Vector>
  static void add_product(Vector& sum, const Vector& a, const Vector& b) {
    for (size_t at = 0; at < sizeof(sum) / sizeof(sum[0]); ++at) sum[at] = field::fused(a[at], b[at], sum[at]);
  }
  template <class Vector>
  static void lower(Vector& a, const Vector& b) {
    a = b < a ? b : a;
  }
};

#ifdef ZF_X86_SIMD
struct Avx2Set {
  static constexpr int kBytes = 32;
  using Floats = VectorOf<float, kBytes>::Type;
  using Doubles = VectorOf<double, kBytes>::Type;

  ZF_TARGET_AVX2 static void fill(Floats& vector, float value) { vector = _mm256_set1_ps(value); }
  ZF_TARGET_AVX2 static void fill(Doubles& vector, double value) { vector = _mm256_set1_pd(value); }
  ZF_TARGET_AVX2 static void add_product(Floats& sum, const Floats& a, const Floats& b) {
    sum = _mm256_fmadd_ps(a, b, sum);
  }
  ZF_TARGET_AVX2 static void add_product(Doubles& sum, const Doubles& a, const Doubles& b) {
    sum = _mm256_fmadd_pd(a, b, sum);
  }
  template <class Vector>
  ZF_TARGET_AVX2 static void lower(Vector& a, const Vector& b) {
    a = b < a ? b : a;
  }
};

struct Avx512Set {
  static constexpr int kBytes = 64;
  using Floats = VectorOf<float, kBytes>::Type;
  using Doubles = VectorOf<double, kBytes>::Type;

  ZF_TARGET_AVX512 static void fill(Floats& vector, float value) { vector = _mm512_set1_ps(value); }
  ZF_TARGET_AVX512 static void fill(Doubles& vector, double value) { vector = _mm512_set1_pd(value); }
  ZF_TARGET_AVX512 static void add_product(Floats& sum, const Floats& a, const Floats& b) {
    sum = _mm512_fmadd_ps(a, b, sum);
  }
  ZF_TARGET_AVX512 static void add_product(Doubles& sum, const Doubles& a, const Doubles& b) {
    sum = _mm512_fmadd_pd(a, b, sum);
  }
  template <class Vector>
  ZF_TARGET_AVX512 static void lower(Vector& a, const Vector& b) {
    a = b < a ? b : a;
  }
};
#endif

#define ZF_EACH_PART _Pragma("GCC unroll 8") for (int part = 0; part < kParts; ++part)

template <class Real, class Set>
struct alignas(Set::kBytes) Pack {
  using Vector = typename VectorOf<Real, Set::kBytes>::Type;
  static constexpr int kWidth = Set::kBytes / sizeof(Real);
  static constexpr int kParts = kLanes / kWidth;

  Vector parts[kParts];

  Pack() = default;
  explicit Pack(Real value) { ZF_EACH_PART Set::fill(parts[part], value); }

  friend Pack operator+(const Pack& a, const Pack& b) {
    Pack sum;
    ZF_EACH_PART sum.parts[part] = a.parts[part] + b.parts[part];
    return sum;
  }
  friend Pack operator-(const Pack& a, const Pack& b) {
    Pack difference;
    ZF_EACH_PART difference.parts[part] = a.parts[part] - b.parts[part];
    return difference;
  }
  friend Pack operator*(const Pack& a, const Pack& b) {
    Pack product;
    ZF_EACH_PART product.parts[part] = a.parts[part] * b.parts[part];
    return product;
  }
  friend Pack operator-(const Pack& a) {
    Pack negated;
    ZF_EACH_PART negated.parts[part] = -a.parts[part];
    return negated;
  }
  friend Pack fused(const Pack& a, const Pack& b, const Pack& c) {
    Pack sum;
    ZF_EACH_PART {
      Vector vector = c.parts[part];
      Set::add_product(vector, a.parts[part], b.parts[part]);
      sum.parts[part] = vector;
    }
    return sum;
  }
  friend Pack least(const Pack& a, const Pack& b) {
    Pack lowest;
    ZF_EACH_PART {
      Vector vector = a.parts[part];
      Set::lower(vector, b.parts[part]);
      lowest.parts[part] = vector;
    }
    return lowest;
  }
  friend Pack guess_inverse_root(const Pack& x) {
    using Bits = typename VectorOf<typename field::Precision<Real>::Bits, Set::kBytes>::Type;
    Pack guess;
    ZF_EACH_PART guess.parts[part] =
        reinterpret_cast<Vector>(field::Precision<Real>::kRootGuess - (reinterpret_cast<Bits>(x.parts[part]) >> 1));
    return guess;
  }

  static Pack load(const Real* values) {
    Pack loaded;
    ZF_EACH_PART memcpy(&loaded.parts[part], values + part * kWidth, sizeof(Vector));
    return loaded;
  }
  std::array<Real, kLanes> values() const {
    std::array<Real, kLanes> stored;
    ZF_EACH_PART {
      const Vector vector = parts[part];
      memcpy(&stored[part * kWidth], &vector, sizeof(Vector));
    }
    return stored;
  }
};

#undef ZF_EACH_PART

template <class Set>
struct Lanes {
  template <class Real>
  using Pack = cpu::Pack<Real, Set>;
  template <class T>
  using Own = std::array<T, kLanes>;

  template <class Body>
  static void each(Body body) {
    for (uint32_t lane = 0; lane < kLanes; ++lane) body(lane);
  }

  template <class Body>
  static void each_of(uint32_t mask, Body body) {
    for (uint32_t place = 0; mask != 0; mask &= mask - 1) body(lowest_bit(mask), place++);
  }

  template <class Test>
  static uint32_t where(Test test) {
    uint32_t mask = 0;
    each([&](uint32_t lane) { mask |= static_cast<uint32_t>(test(lane)) << lane; });
    return mask;
  }

  template <class Test>
  static bool any(Test test) {
    uint32_t found = 0;
    each([&](uint32_t lane) { found |= static_cast<uint32_t>(test(lane)); });
    return found != 0;
  }

  template <class Real, class Make>
  static Pack<Real> pack(Make make) {
    Own<Real> values;
    each([&](uint32_t lane) { values[lane] = make(lane); });
    return Pack<Real>::load(values.data());
  }

  template <class Real>
  static Own<Real> unpack(const Pack<Real>& pack) {
    return pack.values();
  }

  template <class Of, class Real, size_t Terms>
  static void read_terms(Of of, Pack<Real> (&packs)[Terms]) {
    each([&](uint32_t lane) {
      const Real* terms = of(lane)->terms;
#pragma GCC unroll 8
      for (size_t term = 0; term < Terms; ++term)
        memcpy(reinterpret_cast<char*>(&packs[term]) + lane * sizeof(Real), terms + term, sizeof(Real));
    });
  }

  template <class Real>
  static Real total(const Pack<Real>& pack) {
    Pack<Real> sums = pack;
#pragma GCC unroll 4
    for (int step = Pack<Real>::kParts / 2; step > 0; step /= 2) {
      for (int part = 0; part < step; ++part) sums.parts[part] += sums.parts[part + step];
    }
    auto values = sums.parts[0];
#pragma GCC unroll 4
    for (int step = Pack<Real>::kWidth / 2; step > 0; step /= 2) {
#pragma GCC unroll 8
      for (int lane = 0; lane < step; ++lane) values[lane] += values[lane + step];
    }
    return values[0];
  }

  template <class Charge>
  static const Charge* stage(const Charge* charges, uint32_t /*count*/, field::Scratch& /*scratch*/) {
    return charges;
  }

  static void sync() {}
};

}  // namespace zf::cpu
