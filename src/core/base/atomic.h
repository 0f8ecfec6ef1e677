// Relaxed atomic operations on plain uint32_t and uint64_t words, for code that both backends run.
#pragma once

#include <type_traits>

#include "base/portable.h"

namespace zf {

// CUDA's 64-bit atomics take unsigned long long, which uint64_t is not on Linux.
template <class T>
ZF_HD auto* as_atomic(T* word) {
  return reinterpret_cast<std::conditional_t<sizeof(T) == 8, unsigned long long, T>*>(word);  // NOLINT(*-runtime-int)
}

template <class T>
ZF_HD T atomic_read(const T* word) {
#ifdef __CUDA_ARCH__
  return __ldcg(word);
#else
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

template <class T>
ZF_HD void atomic_write(T* word, T value) {
#ifdef __CUDA_ARCH__
  __stcg(word, value);
#else
  __atomic_store_n(word, value, __ATOMIC_RELAXED);
#endif
}

// Returns what the word held: `expected` if it was replaced.
template <class T>
ZF_HD T atomic_replace(T* word, T expected, T value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(as_atomic(word), expected, value);
#else
  __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

// Returns what the word held.
template <class T>
ZF_HD T atomic_add(T* word, T value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(as_atomic(word), value);
#else
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
#endif
}

// Lowers the word to `value`. The word only ever falls, so a stale first look can cost time but never a write.
template <class T>
ZF_HD void atomic_lower(T* word, T value) {
#ifdef __CUDA_ARCH__
  if (value < *word) atomicMin(as_atomic(word), value);
#else
  for (T seen = atomic_read(word); value < seen;) {
    const T before = atomic_replace(word, seen, value);
    seen = before == seen ? value : before;
  }
#endif
}

}  // namespace zf
