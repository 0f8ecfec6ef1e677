#include "cuda/forest/oob.cuh"

#include "cuda/transfer.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {
namespace {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kBlockRows = 4096;

struct Walk {
  BatchView batch;
  LeafView leaves;
  StoredView stored;
  const uint8_t* counts;
  size_t pitch;

  __device__ bool is_out_of_bag(uint32_t tree, uint32_t row) const { return counts[tree * pitch + row] == 0; }

  __device__ __forceinline__ uint32_t leaf_of(uint32_t tree, uint32_t row) const {
    const forest::RankView& table = batch.training.table;
    const forest::RankSplit* splits = stored.rank_splits + leaves.first_of_tree[tree];
    const uint32_t* words = table.row(row);
    forest::Node node{0, 0, stored.headers[tree].splits};
    while (!node.is_leaf()) {
      const auto split = bit_cast<forest::RankSplit>(__ldg(reinterpret_cast<const uint4*>(splits + node.split)));
      node = node.child(split.goes_left(words, table.fields, batch.orders_of(tree)), split.left_splits);
    }
    return node.leaf;
  }
};

// Where a launch's votes go. `trees` is null for a shorter version of trees that have been walked.
struct Ballot {
  uint64_t* votes;
  int32_t* trees;
  uint32_t* reached;  // may be null

  __device__ __forceinline__ uint32_t find_leaf(const Walk& walk, uint32_t tree, uint32_t row) const {
    const uint32_t first_leaf = walk.leaves.first_of_tree[tree];
    const size_t pair = tree * walk.pitch + row;
    if (trees == nullptr) return walk.leaves.starting_at(walk.batch, reached[pair] + 1) - 1 - first_leaf;
    atomicAdd(&trees[row], 1);
    const uint32_t leaf = walk.leaf_of(tree, row);
    if (reached != nullptr) reached[pair] = walk.leaves.begins[first_leaf + leaf];
    return leaf;
  }
};

// A block lists the rows of one stretch that are out of bag in one tree, so that no lane idles on the others.
__global__ void __launch_bounds__(kThreads)
    add_votes(const __grid_constant__ Walk walk, uint32_t blocks_per_tree, Ballot ballot) {
  __shared__ uint16_t listed[kBlockRows];
  __shared__ uint32_t count;
  const forest::Training& training = walk.batch.training;
  const uint32_t rows = training.table.rows;
  const uint32_t tree = blockIdx.x / blocks_per_tree;
  const uint32_t first = blockIdx.x % blocks_per_tree * kBlockRows;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  for (uint32_t offset = threadIdx.x; offset < kBlockRows && first + offset - lane_index() < rows; offset += kThreads) {
    const uint32_t lanes = lanes_where(first + offset < rows && walk.is_out_of_bag(tree, first + offset));
    const uint32_t before =
        from_lane(lane_index() == 0 ? atomicAdd(&count, static_cast<uint32_t>(count_bits(lanes))) : 0, 0);
    if (has_lane(lanes)) listed[before + count_bits(lanes & lanes_below())] = static_cast<uint16_t>(offset);
  }
  __syncthreads();
  const forest::Tree stored{walk.stored.start_of(tree), walk.stored.headers[tree]};
  for (uint32_t index = threadIdx.x; index < count; index += kThreads) {
    const uint32_t row = first + listed[index];
    forest::cast_votes(stored, ballot.find_leaf(walk, tree, row), training.shape(), [&](uint32_t total, int64_t vote) {
      if (vote != 0) atomicAdd(as_atomic(&ballot.votes[size_t{rows} * total + row]), static_cast<uint64_t>(vote));
    });
  }
}

__global__ void trace_rows(const __grid_constant__ Walk walk, uint32_t traced, int32_t* trace) {
  const size_t index = thread_index();
  const auto tree = static_cast<uint32_t>(index / traced);
  if (tree >= walk.batch.trees) return;
  const auto row =
      static_cast<uint32_t>(forest::traced_row(static_cast<int64_t>(index % traced), walk.batch.training.table.rows));
  trace[index] = walk.is_out_of_bag(tree, row) ? static_cast<int32_t>(walk.leaf_of(tree, row)) : -1;
}

__global__ void turn_to_doubles(uint64_t* votes, size_t count) {
  const size_t index = thread_index();
  if (index < count) votes[index] = bit_cast<uint64_t>(static_cast<double>(static_cast<int64_t>(votes[index])));
}

Walk walk_of(const Batch& batch, const Leaves& leaves, const StoredTrees& stored) {
  return {batch.view(), leaves.view(), stored.view(), batch.drawn.counts.data(), batch.drawn.pitch};
}

}  // namespace

OutOfBag::OutOfBag(const forest::Training& training, uint32_t versions)
    : votes_per_version_(size_t{training.table.rows} *
                         forest::vote_width(training.response.target, training.response.outputs)),
      votes_(zeros<uint64_t>(versions * votes_per_version_)),
      trees_(zeros<int32_t>(training.table.rows)) {}

void OutOfBag::add_version(uint32_t version, const Batch& batch, const Leaves& leaves, const StoredTrees& stored,
                           uint32_t* reached) const {
  const uint32_t blocks_per_tree = divide_up(batch.training.table.rows, kBlockRows);
  launch(add_votes, {blocks_per_tree * batch.range.count, kThreads}, walk_of(batch, leaves, stored), blocks_per_tree,
         Ballot{votes_.data() + version * votes_per_version_, version == 0 ? trees_.data() : nullptr, reached});
}

void OutOfBag::add(const Batch& batch, const Leaves& leaves, const StoredTrees& stored, int32_t* trace) const {
  add_version(0, batch, leaves, stored, nullptr);
  const auto traced = static_cast<uint32_t>(forest::traced_rows(batch.training.table.rows));
  launch(trace_rows, grid_for(size_t{traced} * batch.range.count), walk_of(batch, leaves, stored), traced, trace);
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
