// Out-of-bag votes, added up batch by batch.
#pragma once

#include "cuda/forest/layout.cuh"
#include "cuda/transfer.cuh"

namespace zf::cuda {

class OutOfBag {
 public:
  // Keeps a set of votes for each of `versions` versions of the trees.
  OutOfBag(const forest::Training& training, uint32_t versions);

  // Also fills `trace`, on the device, for the batch's trees.
  void add(const Batch& batch, const Leaves& leaves, const StoredTrees& stored, int32_t* trace) const;

  // Version 0 is the full trees, whose walk notes an entry of each row's leaf in `reached`, which is laid out as the
  // bags are. The others are those trees cut short, and find their leaves from that.
  void add_version(uint32_t version, const Batch& batch, const Leaves& leaves, const StoredTrees& stored,
                   uint32_t* reached) const;

  // The copies that deliver() will make, so that the host can ready its memory for them.
  std::vector<Copy> copies_to(const forest::FitSums& sums) const;
  // Sends the votes to the host. This turns them into doubles in place, so none may be added afterwards.
  void deliver(const forest::FitSums& sums) const;

 private:
  size_t votes_per_version_;
  DeviceArray<uint64_t> votes_;
  DeviceArray<int32_t> trees_;
};

}  // namespace zf::cuda
