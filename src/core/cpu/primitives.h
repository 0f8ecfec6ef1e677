// Sorts, scans and selection on the context's threads: the counterparts of cuda/primitives.cuh.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/host_array.h"
#include "base/parallel.h"

namespace zf::cpu {

// Long enough to be worth a thread, and short enough for interrupts and an even load.
inline size_t chunk_size(const Context& context, size_t count) {
  return std::clamp(divide_up(count, 2 * context.threads), size_t{1} << 15, size_t{1} << 22);
}

// Stably sorts both arrays by the keys' lowest `key_bits` bits; the arrays may come back at other addresses.
template <class Key>
void sort_pairs(Context& context, HostArray<Key>& keys, HostArray<uint32_t>& values, int key_bits = 8 * sizeof(Key)) {
  const size_t count = keys.size();
  if (count < 2 || key_bits == 0) return;
  const int digit_bits = divide_up(key_bits, divide_up(key_bits, count > 10000 ? 11 : 8));
  const size_t chunk = chunk_size(context, count);
  const size_t chunks = divide_up(count, chunk);
  HostArray<Key> other_keys(count);
  HostArray<uint32_t> other_values(count);
  for (int shift = 0; shift < key_bits; shift += digit_bits) {
    const size_t digits = size_t{1} << smaller(digit_bits, key_bits - shift);
    const auto digit_of = [shift, digits](Key key) { return (key >> shift) & (digits - 1); };
    std::vector<size_t> places(chunks * digits);
    parallel_for(context, count, chunk, [&](size_t begin, size_t end, int) {
      size_t* own = &places[begin / chunk * digits];
      for (const Key key : keys.span().slice(begin, end - begin)) ++own[digit_of(key)];
    });
    size_t place = 0;
    bool all_alike = false;
    for (size_t digit = 0; digit < digits; ++digit) {
      const size_t first = place;
      for (size_t at = digit; at < places.size(); at += digits) place += std::exchange(places[at], place);
      all_alike = all_alike || place - first == count;
    }
    if (all_alike) continue;
    parallel_for(context, count, chunk, [&](size_t begin, size_t end, int) {
      size_t* own = &places[begin / chunk * digits];
      for (size_t at = begin; at < end; ++at) {
        const size_t to = own[digit_of(keys[at])]++;
        other_keys[to] = keys[at];
        other_values[to] = values[at];
      }
    });
    std::swap(keys, other_keys);
    std::swap(values, other_values);
  }
}

// For each chunk of [0, count), the sum of weight(index) before it, and the whole sum at the end.
template <class T, class Weight>
std::vector<T> chunk_starts(Context& context, size_t count, size_t chunk, Weight weight) {
  std::vector<T> starts(divide_up(count, chunk) + 1);
  parallel_for(context, count, chunk, [&](size_t begin, size_t end, int) {
    T sum = 0;
    for (size_t at = begin; at < end; ++at) sum += weight(at);
    starts[begin / chunk + 1] = sum;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

// Replaces each value by the sum of those before it.
template <class T>
void exclusive_sum(Context& context, T* values, size_t count) {
  const size_t chunk = chunk_size(context, count);
  const std::vector<T> starts = chunk_starts<T>(context, count, chunk, [=](size_t at) { return values[at]; });
  parallel_for(context, count, chunk, [&](size_t begin, size_t end, int) {
    T sum = starts[begin / chunk];
    for (size_t at = begin; at < end; ++at) sum += std::exchange(values[at], sum);
  });
}

// The indices below `count` that pass a test, ascending. Each may be tested twice.
template <class Test>
HostArray<uint32_t> indices_where(Context& context, size_t count, Test test) {
  const size_t chunk = chunk_size(context, count);
  const auto starts = chunk_starts<size_t>(context, count, chunk, [=](size_t at) { return test(at) ? 1 : 0; });
  HostArray<uint32_t> indices(starts.back());
  parallel_for(context, count, chunk, [&](size_t begin, size_t, int) {
    // Writing every index and keeping some has no branch to mispredict.
    const size_t beyond = starts[begin / chunk + 1];
    for (size_t found = starts[begin / chunk], at = begin; found < beyond; ++at) {
      indices[found] = static_cast<uint32_t>(at);
      found += test(at) ? 1 : 0;
    }
  });
  return indices;
}

inline HostArray<uint32_t> flagged_indices(Context& context, const uint8_t* flags, size_t count) {
  return indices_where(context, count, [=](size_t at) { return flags[at] != 0; });
}

}  // namespace zf::cpu
