// Out-of-bag votes, added up batch by batch.
#pragma once

#include "cuda/forest/layout.cuh"
#include "cuda/transfer.cuh"

namespace zf::cuda {

class OutOfBag {
 public:
  explicit OutOfBag(const forest::Training& training);

  // Also fills `trace`, on the device, for the batch's trees.
  void add(const Batch& batch, const Leaves& leaves, const StoredTrees& stored, int32_t* trace) const;

  std::vector<Copy> copies_to(const forest::FitSums& sums) const;
  void deliver(const forest::FitSums& sums) const;

 private:
  DeviceArray<uint64_t> votes_;
  DeviceArray<int32_t> trees_;
};

}  // namespace zf::cuda
