// A block's own copy of the busiest accounts of a PairSearch, in shared memory. Only atomics of 32 bits are quick
// there, so a sum is five such words, with carries. That holds the products of the 2^31 pairs that a block may count.
#pragma once

#include "cuda/warp.cuh"
#include "spatial/queries/pair_search.h"

namespace zf::cuda {

struct Ledger {
  static constexpr uint32_t kSumWords = 5;

  uint32_t first;
  uint32_t accounts;
  uint32_t* words;  // All the counts, then the lowest word of each sum, and so on.

  ZF_HD static uint32_t words_per_account(const spatial::PairSearch& search) {
    return search.is_weighted() ? 1 + kSumWords : 1;
  }

  // The whole block calls this and close(), with a barrier after the one and before the other.
  __device__ void open(const spatial::PairSearch& search) const {
    for (uint32_t at = threadIdx.x; at < accounts * words_per_account(search); at += blockDim.x) words[at] = 0;
  }

  __device__ __forceinline__ void add(const spatial::PairSearch& search, uint32_t account, int64_t a, int64_t b) const {
    const spatial::ProductSum product = spatial::ProductSum::of(a, b);
    if (account - first >= accounts) return search.add(account, 1, product);
    uint32_t* word = words + (account - first);
    atomic_add(word, 1U);
    if (!search.is_weighted()) return;
    uint32_t carry = 0;
#pragma unroll
    for (uint32_t part = 0; part < kSumWords; ++part) {
      word += accounts;
      const uint64_t term = uint64_t{static_cast<uint32_t>(product.words[part / 2] >> (part % 2 * 32))} + carry;
      const auto low = static_cast<uint32_t>(term);
      carry = static_cast<uint32_t>((term + (low != 0 ? atomic_add(word, low) : 0)) >> 32);
    }
  }

  __device__ void close(const spatial::PairSearch& search) const {
    for (uint32_t own = threadIdx.x; own < accounts; own += blockDim.x) {
      if (words[own] == 0) continue;
      spatial::ProductSum sum{};
      if (search.is_weighted()) {
        const auto part = [&](uint32_t index) -> uint64_t { return words[(1 + index) * accounts + own]; };
        const int64_t highest = static_cast<int32_t>(part(4));
        sum = {{part(1) << 32 | part(0), part(3) << 32 | part(2), static_cast<uint64_t>(highest)}};
      }
      search.add(first + own, words[own], sum);
    }
  }
};

}  // namespace zf::cuda
