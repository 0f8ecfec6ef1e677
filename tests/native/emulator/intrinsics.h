// CUDA's qualifiers, vector types and device functions, on the fibers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "fibers.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) double2 {
  double x, y;
};
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

namespace emulator {

template <class T>
using Same = std::common_type_t<T>;

template <class T>
uint64_t to_word(T value) {
  uint64_t word = 0;
  std::memcpy(&word, &value, sizeof(T));
  return word;
}

template <class T>
T from_word(uint64_t word) {
  T value;
  std::memcpy(&value, &word, sizeof(T));
  return value;
}

template <class Body>
void for_lanes(uint32_t lanes, Body body) {
  for (; lanes != 0; lanes &= lanes - 1) body(__builtin_ctz(lanes));
}

inline int lane() { return static_cast<int>((threadIdx.y * blockDim.x + threadIdx.x) % kLanes); }

template <class T>
T shuffle(uint32_t mask, T value, int source) {
  return from_word<T>(block.meet(mask, to_word(value), source, [](Warp& warp, uint32_t lanes) {
    for_lanes(lanes, [&](int lane) {
      const int from = warp.argument[lane];
      warp.result[lane] = (lanes >> from & 1U) != 0 ? warp.value[from] : 0xA5A5A5A5A5A5A5A5ULL;
    });
  }));
}

template <class T, class Combine>
T reduce(uint32_t mask, T value) {
  return from_word<T>(block.meet(mask, to_word(value), 0, [](Warp& warp, uint32_t lanes) {
    T total = from_word<T>(warp.value[__builtin_ctz(lanes)]);
    for_lanes(lanes & (lanes - 1), [&](int lane) { total = Combine{}(total, from_word<T>(warp.value[lane])); });
    for_lanes(lanes, [&](int lane) { warp.result[lane] = to_word(total); });
  }));
}

struct Least {
  template <class T>
  T operator()(T a, T b) const {
    return std::min(a, b);
  }
};

struct Greatest {
  template <class T>
  T operator()(T a, T b) const {
    return std::max(a, b);
  }
};

struct Second {
  template <class T>
  T operator()(T /*a*/, T b) const {
    return b;
  }
};

}  // namespace emulator

inline void __syncthreads() { emulator::block.barrier(false); }
inline int __syncthreads_count(int condition) { return static_cast<int>(emulator::block.barrier(condition != 0)); }
inline int __syncthreads_or(int condition) { return static_cast<int>(__syncthreads_count(condition) > 0); }
inline int __syncthreads_and(int condition) { return static_cast<int>(emulator::block.barrier(condition == 0) == 0); }
inline void __syncwarp(uint32_t mask = ~0U) {
  emulator::block.meet(mask, 0, 0, [](emulator::Warp&, uint32_t) {});
}
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __nanosleep(unsigned /*nanoseconds*/) { emulator::block.yield(); }

#define ZF_EMULATE_REDUCE(name, Combine)              \
  template <class T>                                  \
  T name(uint32_t mask, T value) {                    \
    return emulator::reduce<T, Combine>(mask, value); \
  }
ZF_EMULATE_REDUCE(__reduce_add_sync, std::plus<>)
ZF_EMULATE_REDUCE(__reduce_or_sync, std::bit_or<>)
ZF_EMULATE_REDUCE(__reduce_and_sync, std::bit_and<>)
ZF_EMULATE_REDUCE(__reduce_min_sync, emulator::Least)
ZF_EMULATE_REDUCE(__reduce_max_sync, emulator::Greatest)

inline uint32_t __ballot_sync(uint32_t mask, bool condition) {
  return __reduce_or_sync(mask, condition ? 1U << emulator::lane() : 0U);
}
inline bool __any_sync(uint32_t mask, bool condition) { return __ballot_sync(mask, condition) != 0; }
inline bool __all_sync(uint32_t mask, bool condition) { return __ballot_sync(mask, !condition) == 0; }

template <class T>
uint32_t __match_any_sync(uint32_t mask, T value) {
  return emulator::block.meet(mask, emulator::to_word(value), 0, [](emulator::Warp& warp, uint32_t lanes) {
    while (lanes != 0) {
      const uint64_t wanted = warp.value[__builtin_ctz(lanes)];
      uint32_t alike = 0;
      emulator::for_lanes(lanes, [&](int lane) { alike |= warp.value[lane] == wanted ? 1U << lane : 0U; });
      emulator::for_lanes(alike, [&](int lane) { warp.result[lane] = alike; });
      lanes &= ~alike;
    }
  });
}

template <class T>
T __shfl_sync(uint32_t mask, T value, int source, int width = 32) {
  return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)));
}
template <class T>
T __shfl_xor_sync(uint32_t mask, T value, int bits, int /*width*/ = 32) {
  return emulator::shuffle(mask, value, emulator::lane() ^ bits);
}
template <class T>
T __shfl_up_sync(uint32_t mask, T value, int step, int width = 32) {
  const int lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width >= step ? lane - step : lane);
}
template <class T>
T __shfl_down_sync(uint32_t mask, T value, int step, int width = 32) {
  const int lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width + step < width ? lane + step : lane);
}

// Only one fiber runs at a time, so plain reads and writes are atomic.
#define ZF_EMULATE_ATOMIC(name, Combine)     \
  template <class T>                         \
  T name(T* word, emulator::Same<T> value) { \
    const T old = *word;                     \
    *word = Combine{}(old, value);           \
    return old;                              \
  }
ZF_EMULATE_ATOMIC(atomicAdd, std::plus<>)
ZF_EMULATE_ATOMIC(atomicSub, std::minus<>)
ZF_EMULATE_ATOMIC(atomicOr, std::bit_or<>)
ZF_EMULATE_ATOMIC(atomicAnd, std::bit_and<>)
ZF_EMULATE_ATOMIC(atomicXor, std::bit_xor<>)
ZF_EMULATE_ATOMIC(atomicMin, emulator::Least)
ZF_EMULATE_ATOMIC(atomicMax, emulator::Greatest)
ZF_EMULATE_ATOMIC(atomicExch, emulator::Second)

template <class T>
T atomicCAS(T* word, emulator::Same<T> expected, emulator::Same<T> value) {
  return atomicExch(word, *word == expected ? value : *word);
}

template <class T>
T __ldg(const T* word) {
  return *word;
}
template <class T>
T __ldcg(const T* word) {
  return *word;
}
template <class T>
T __ldcs(const T* word) {
  return *word;
}
template <class T>
void __stcs(T* word, emulator::Same<T> value) {
  *word = value;
}

inline int __popc(uint32_t bits) { return __builtin_popcount(bits); }
inline int __popcll(uint64_t bits) { return __builtin_popcountll(bits); }
inline int __ffs(uint32_t bits) { return __builtin_ffs(static_cast<int>(bits)); }
inline int __clz(uint32_t bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int32_t __dp4a(int32_t a, int32_t b, int32_t sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  return sum;
}
inline uint32_t __umulhi(uint32_t a, uint32_t b) { return uint64_t{a} * b >> 32; }
inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
  return (uint64_t{high} << 32 | low) >> (shift % 32);
}
using std::max;
using std::min;
