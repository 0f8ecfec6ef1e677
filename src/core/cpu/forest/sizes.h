// A grown tree cut short at each size of a trial: see forest/grow/sizes.h.
#pragma once

#include "cpu/forest/layout.h"
#include "cpu/forest/oob.h"
#include "forest/grow/sizes.h"

namespace zf::cpu {

// Drops the splits of the nodes that have at most `size` draws.
void cut_short(GrownTree& tree, uint32_t size);

// Casts a tree's out-of-bag votes for every size. Each thread has one.
class SizeVoter {
 public:
  explicit SizeVoter(const forest::Training& training) : writer_(training) {}

  void vote(const GrownTree& tree, OutOfBag& out_of_bag);

 private:
  TreeWriter writer_;
  std::array<std::vector<uint8_t>, forest::kSizes> bytes_;
  std::vector<uint32_t> leaves_by_size_;
};

}  // namespace zf::cpu
