// What a block learns of a node in one pass over its rows. All threads of the block call these together.
#pragma once

#include "cuda/forest/class_set.cuh"
#include "cuda/forest/over_block.cuh"
#include "cuda/forest/rows.cuh"

namespace zf::cuda {

__device__ __forceinline__ forest::Extent warp_extent(const forest::Training& training, forest::Extent extent) {
  extent.draws = warp_sum(extent.draws);
  if (training.is_weighted()) extent.heaviest = warp_highest(extent.heaviest);
  if (training.has_numbers()) {
    extent.lowest = -warp_highest(-extent.lowest);
    extent.highest = warp_highest(extent.highest);
  }
  return extent;
}

// A column that a node has drawn. It is known to vary, or to be constant, if it lies in the first words of a row (the
// probe), whose differences the survey has noted. Otherwise it is `unknown`. Numbers past the last column are blanks.
struct Candidate {
  __device__ __forceinline__ Candidate(const forest::RankView& table, uint32_t column, uint4 changed) {
    if (column >= table.columns) return;
    const forest::Field& field = table.fields[column];
    word = field.word;
    bits = field.mask << field.shift;
    const uint32_t probed = word < 2 ? (word == 0 ? changed.x : changed.y) : (word == 2 ? changed.z : changed.w);
    unknown = word >= table.probe_words && bits != 0;
    varies = !unknown && (probed & bits) != 0;
  }

  uint32_t word = 0;
  uint32_t bits = 0;
  bool varies = false;
  bool unknown = false;
};

__device__ __forceinline__ uint32_t lowest_row(const NodeRows& node) {
  uint32_t lowest = UINT32_MAX;
#pragma unroll 4
  for (uint32_t place = threadIdx.x; place < node.size(); place += blockDim.x) {
    lowest = smaller(lowest, node.entries[place].row);
  }
  return over_block(lowest, UINT32_MAX, [](uint32_t own) { return warp_min(own); });
}

// Every thread ends up with the same survey.
struct Survey {
  forest::Extent extent;
  uint4 changed;  // the bits of the probe words in which the rows differ
  ClassSet classes;
  uint32_t channels;

  __device__ __forceinline__ Survey(const forest::Training& training, const NodeRows& node, void* shared)
      : changed{0, 0, 0, 0}, classes(training.labels(), shared) {
    const auto probe = [&](forest::Entry entry) {
      if (training.table.probe_words == 0) return make_uint4(0, 0, 0, 0);
      return __ldg(reinterpret_cast<const uint4*>(training.table.row(entry.row)));
    };
    const uint4 first = probe(node.entries[0]);
    const uint32_t anchor = training.form() == forest::Form::values ? lowest_row(node) : 0;
    extent.anchor = anchor;
    constexpr int kAtOnce = 4;
    for_each_handful<kAtOnce>(node.entries, threadIdx.x, blockDim.x, [&](const auto& handful, uint32_t place) {
#pragma unroll
      for (int part = 0; part < kAtOnce; ++part) {
        const forest::Entry entry = handful[part];
        const uint4 words = probe(entry);
        changed = make_uint4(changed.x | (words.x ^ first.x), changed.y | (words.y ^ first.y),
                             changed.z | (words.z ^ first.z), changed.w | (words.w ^ first.w));
        training.extend(extent, entry, node.response(training, place + part * blockDim.x, entry));
        if (training.has_labels()) classes.add(entry.label);
      }
    });
    struct Seen {
      forest::Extent extent;
      uint32_t x, y, z, w, classes;
    };
    const Seen seen = over_block(Seen{extent, changed.x, changed.y, changed.z, changed.w, classes.first}, Seen{},
                                 [&](const Seen& own) {
                                   return Seen{warp_extent(training, own.extent),
                                               warp_or(own.x),
                                               warp_or(own.y),
                                               warp_or(own.z),
                                               warp_or(own.w),
                                               warp_or(own.classes)};
                                 });
    extent = seen.extent;
    extent.anchor = anchor;
    changed = make_uint4(seen.x, seen.y, seen.z, seen.w);
    classes.first = training.has_labels() ? seen.classes : 1;
    classes.finish();
    channels = training.has_labels() ? classes.count() : training.fixed_channels();
  }
};

}  // namespace zf::cuda
