// Reading a node's rows. Each needs its entry and then its cells, so threads keep many such loads under way.
#pragma once

#include "base/span.h"
#include "cuda/runtime.cuh"
#include "forest/grow/growth.h"

namespace zf::cuda {

// The node that a block is working on. A place is a position among its entries, and the last stands in for any past it.
struct NodeRows {
  uint32_t begin;  // in the batch
  uint32_t depth;
  Span<const forest::Entry> entries;
  const uint32_t* orders;
  bool carries_responses;
  const double* responses;  // by place, if it does

  __device__ uint32_t size() const { return static_cast<uint32_t>(entries.size()); }
  __device__ double response(const forest::Training& training, uint32_t place, forest::Entry entry) const {
    return carries_responses ? responses[smaller(place, size() - 1)] : training.number(entry);
  }
};

// Some entries, which take two registers each until they are looked at.
template <int kCount>
class Handful {
 public:
  // The last entry stands in for those past it.
  __device__ __forceinline__ void load(Span<const forest::Entry> entries, uint32_t first, uint32_t stride) {
    const uint32_t last = static_cast<uint32_t>(entries.size()) - 1;
    const auto* words = reinterpret_cast<const uint2*>(entries.data());
#pragma unroll
    for (int part = 0; part < kCount; ++part) words_[part] = words[smaller(first + part * stride, last)];
  }

  // Takes the draws from the stand-ins, so that they add nothing to any sum.
  __device__ __forceinline__ void empty_past(uint32_t count, uint32_t first, uint32_t stride) {
    if (first + (kCount - 1) * stride < count) return;
#pragma unroll
    for (int part = 0; part < kCount; ++part) words_[part].y &= first + part * stride < count ? ~0U : 0xFFFF0000;
  }

  __device__ forest::Entry operator[](int part) const {
    return {words_[part].x, static_cast<uint16_t>(words_[part].y), static_cast<uint16_t>(words_[part].y >> 16)};
  }
  __device__ void store(int part, forest::Entry* to) const { *reinterpret_cast<uint2*>(to) = words_[part]; }

 private:
  uint2 words_[kCount];
};

// Calls visit(handful, the index of its first) on the entries from `first` on, `stride` apart. The next handful loads
// meanwhile.
template <int kCount, class Visit>
__device__ __forceinline__ void for_each_handful(Span<const forest::Entry> entries, uint32_t first, uint32_t stride,
                                                 Visit visit) {
  const auto count = static_cast<uint32_t>(entries.size());
  Handful<kCount> next;
  next.load(entries, first, stride);
  for (uint32_t index = first; index < count; index += kCount * stride) {
    Handful<kCount> handful = next;
    if (index + kCount * stride < count) next.load(entries, index + kCount * stride, stride);
    handful.empty_past(count, index, stride);
    visit(handful, index);
  }
}

template <int kCount>
__device__ __forceinline__ void read_ranks(const forest::RankView& table, const forest::Field& field,
                                           const uint32_t* orders, const Handful<kCount>& handful,
                                           uint32_t (&ranks)[kCount]) {
  const uint32_t* words = table.words + field.word;
#pragma unroll
  for (int part = 0; part < kCount; ++part) {
    ranks[part] = __ldg(words + size_t{handful[part].row} * table.stride) >> field.shift & field.mask;
  }
  if (!field.is_factor()) return;
#pragma unroll
  for (int part = 0; part < kCount; ++part) ranks[part] = __ldg(orders + field.order_at + ranks[part]);
}

// One column in a node's copy of its ranks, which has `width` columns for each place. Adjacent threads write a
// row's columns, so a copy by column is slower.
struct CopiedColumn {
  uint32_t* ranks;
  uint32_t width;

  __device__ uint32_t& operator[](uint32_t place) const { return ranks[size_t{place} * width]; }

  template <int kCount>
  __device__ __forceinline__ void read(const NodeRows& node, uint32_t first, uint32_t stride,
                                       uint32_t (&found)[kCount]) const {
#pragma unroll
    for (int part = 0; part < kCount; ++part) found[part] = (*this)[smaller(first + part * stride, node.size() - 1)];
  }
};

}  // namespace zf::cuda
