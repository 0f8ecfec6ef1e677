#include "cuda/forest/oob.cuh"

#include "cuda/forest/rank_walk.cuh"
#include "cuda/transfer.cuh"

namespace zf::cuda {
namespace {

// Where a launch's votes go. `trees` is null for a shorter version of trees that have been walked.
struct Ballot {
  uint64_t* votes;
  int32_t* trees;
  uint32_t* reached;  // may be null

  __device__ __forceinline__ uint32_t find_leaf(const RankWalk& walk, uint32_t tree, uint32_t row) const {
    const uint32_t first_leaf = walk.leaves.first_of_tree[tree];
    const size_t pair = tree * walk.pitch + row;
    if (trees == nullptr) return walk.leaves.starting_at(walk.batch, reached[pair] + 1) - 1 - first_leaf;
    atomicAdd(&trees[row], 1);
    const uint32_t leaf = walk.leaf_of(tree, row);
    if (reached != nullptr) reached[pair] = walk.leaves.begins[first_leaf + leaf];
    return leaf;
  }
};

__global__ void __launch_bounds__(RankWalk::kThreads) add_votes(const __grid_constant__ RankWalk walk, Ballot ballot) {
  const forest::Training& training = walk.batch.training;
  const size_t rows = training.table.rows;
  const uint32_t own_tree = blockIdx.x / walk.blocks_per_tree;
  const forest::Tree stored{walk.stored.start_of(own_tree), walk.stored.headers[own_tree]};
  walk.for_each_row_with(0, [&](uint32_t tree, uint32_t row) {
    forest::cast_votes(stored, ballot.find_leaf(walk, tree, row), training.shape(), [&](uint32_t total, int64_t vote) {
      if (vote != 0) atomicAdd(as_atomic(&ballot.votes[rows * total + row]), static_cast<uint64_t>(vote));
    });
  });
}

__global__ void trace_rows(const __grid_constant__ RankWalk walk, uint32_t traced, int32_t* trace) {
  const size_t index = thread_index();
  const auto tree = static_cast<uint32_t>(index / traced);
  if (tree >= walk.batch.trees) return;
  const auto row =
      static_cast<uint32_t>(forest::traced_row(static_cast<int64_t>(index % traced), walk.batch.training.table.rows));
  trace[index] = walk.cell(tree, row) == 0 ? static_cast<int32_t>(walk.leaf_of(tree, row)) : -1;
}

__global__ void turn_to_doubles(uint64_t* votes, size_t count) {
  const size_t index = thread_index();
  if (index < count) votes[index] = bit_cast<uint64_t>(static_cast<double>(static_cast<int64_t>(votes[index])));
}

}  // namespace

OutOfBag::OutOfBag(const forest::Training& training, uint32_t versions)
    : votes_per_version_(size_t{training.table.rows} *
                         forest::vote_width(training.response.target, training.response.outputs)),
      votes_(zeros<uint64_t>(versions * votes_per_version_)),
      trees_(zeros<int32_t>(training.table.rows)) {}

void OutOfBag::add_version(uint32_t version, const Batch& batch, const Leaves& leaves, const StoredTrees& stored,
                           uint32_t* reached) const {
  const RankWalk walk(batch, leaves, stored);
  launch(add_votes, walk.grid(), walk,
         Ballot{votes_.data() + version * votes_per_version_, version == 0 ? trees_.data() : nullptr, reached});
}

void OutOfBag::add(const Batch& batch, const Leaves& leaves, const StoredTrees& stored, int32_t* trace) const {
  add_version(0, batch, leaves, stored, nullptr);
  const auto traced = static_cast<uint32_t>(forest::traced_rows(batch.training.table.rows));
  launch(trace_rows, grid_for(size_t{traced} * batch.range.count), RankWalk(batch, leaves, stored), traced, trace);
}

std::vector<Copy> OutOfBag::copies_to(const forest::FitSums& sums) const {
  return {{sums.oob_votes.data(), votes_.data(), votes_.bytes()},
          copy_of(sums.oob_trees.data(), trees_.data(), trees_.size())};
}

void OutOfBag::deliver(const forest::FitSums& sums) const {
  launch(turn_to_doubles, grid_for(votes_.size()), votes_.data(), votes_.size());
  download(copies_to(sums));
}

}  // namespace zf::cuda
