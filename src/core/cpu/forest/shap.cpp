// SHAP values on the CPU. A thread takes some trees and a block of rows, and walks each tour for one vector of rows
// after another while its steps stay in the cache.
#include "cpu/forest/shap.h"

#include <algorithm>
#include <mutex>

#include "base/host_array.h"
#include "base/parallel.h"
#include "cpu/forest/shap_lanes.h"
#include "forest/shap/planner.h"

namespace zf::cpu {
namespace {

// Some tiles of a batch, with totals for one output.
struct Block {
  shap::Layout layout;
  size_t tiles;
  const double* values;
  uint64_t* totals;
};

struct PassWork {
  Context& context;
  const shap::Tours& tours;
  const shap::Pass& pass;
  const Block& block;
  void* steps;  // room for the pass's steps
};

template <size_t kWidth, uint32_t kPoints, bool kInteractions>
ZF_WALK void walk_block(const PassWork& work) {
  const auto& [context, tours, pass, block, room] = work;
  auto* steps = static_cast<shap::Step<kPoints>*>(room);
  for (uint32_t edge = 0; edge < pass.edges; ++edge) fill_step(pass, &tours.edges[pass.first_edge], edge, steps[edge]);
  shap::Forks<typename Vectors<kWidth>::Real> forks;
  for (size_t row = 0; row < block.tiles * kTileRows; row += kWidth) {
    if (kInteractions || row == 0) context.poll();
    const size_t tile = row / kTileRows;
    const VectorLanes<kWidth> lanes{block.values + block.layout.values_at(tile) + row % kTileRows,
                                    block.totals + block.layout.totals_at(tile, 0) + row % kTileRows};
    shap::Walk<VectorLanes<kWidth>, kPoints, kInteractions>(lanes, pass, steps, tours.orders.data() + pass.first_order)
        .run(forks);
  }
}

template <uint32_t kPoints, bool kInteractions>
struct BlockWalkers {
  __attribute__((flatten)) static void baseline(const PassWork& work) { walk_block<2, kPoints, kInteractions>(work); }
#ifdef ZF_X86_SIMD
  ZF_TARGET_AVX2 __attribute__((flatten)) static void avx2(const PassWork& work) {
    walk_block<4, kPoints, kInteractions>(work);
  }
  ZF_TARGET_AVX512 __attribute__((flatten)) static void avx512(const PassWork& work) {
    walk_block<8, kPoints, kInteractions>(work);
  }
#endif

  static void walk([[maybe_unused]] Simd simd, const PassWork& work) {
#ifdef ZF_X86_SIMD
    if (simd == Simd::kAvx512) return avx512(work);
    if (simd == Simd::kAvx2) return avx2(work);
#endif
    baseline(work);
  }
};

class Worker {
 public:
  Worker(Context& context, const shap::Outputs& outputs) : context_(context), planner_(outputs) {}

  void add_tree(uint32_t tree, uint32_t output, const Block& block) {
    tours_.clear();
    planner_.plan(tree, output, tours_);
    for (const shap::Pass& pass : tours_.passes) {
      const size_t bytes = pass.edges * shap::step_bytes(pass.points);
      if (steps_.size() < bytes) steps_ = HostArray<uint8_t>(2 * bytes);
      const PassWork work{context_, tours_, pass, block, steps_.data()};
      shap::with_points(pass.points, [&](auto points) {
        (block.layout.interactions ? BlockWalkers<points, true>::walk : BlockWalkers<points, false>::walk)(simd_, work);
      });
    }
  }

 private:
  Context& context_;
  shap::Planner planner_;
  shap::Tours tours_;
  HostArray<uint8_t> steps_;
  Simd simd_ = simd_level();
};

void fill_totals(Context& context, const shap::Outputs& outputs, const shap::Batch& batch) {
  // A block is long enough to repay planning its trees anew. Each thread has totals of its own for one.
  constexpr size_t kBlockBytes = size_t{1} << 23;
  constexpr size_t kMostBlockTiles = 128;
  constexpr size_t kWorkersBytes = size_t{1} << 30;
  shap::Layout own_layout = batch.layout;
  own_layout.outputs = 1;
  const size_t block_tiles =
      smaller(batch.tiles, std::clamp<size_t>(kBlockBytes / own_layout.tile_bytes(), 1, kMostBlockTiles));
  const size_t jobs = divide_up(batch.tiles, block_tiles) * batch.layout.outputs;
  const size_t trees = outputs.stored().shape().trees;
  const size_t groups = smaller(divide_up(size_t{16} * context.threads, jobs), trees);
  // A thread costs more to wake than a few thousand leaves do to walk.
  const size_t useful = smaller(jobs * groups, divide_up(outputs.stored().leaves() * batch.tiles, 1 << 12));
  const size_t affordable = larger<size_t>(kWorkersBytes / (block_tiles * own_layout.tile_bytes()), 1);

  std::fill(batch.totals.begin(), batch.totals.end(), 0);
  std::atomic<size_t> next{0};
  std::atomic<size_t> trees_done{0};
  std::mutex mutex;
  run_together(context, static_cast<int>(smaller<size_t>(smaller(useful, affordable), context.threads)), [&](int) {
    Worker worker(context, outputs);
    const HostArray<uint64_t> own(own_layout.totals_at(block_tiles, 0));
    for (size_t item = next++; item < jobs * groups; item = next++) {
      const auto output = static_cast<uint32_t>(item / groups % batch.layout.outputs);
      const size_t first = item / groups / batch.layout.outputs * block_tiles;
      const Block block{own_layout, smaller(block_tiles, batch.tiles - first),
                        &batch.values[batch.layout.values_at(first)], own.data()};
      std::fill(own.begin(), own.end(), 0);
      for (size_t tree = item % groups; tree < trees; tree += groups) {
        worker.add_tree(static_cast<uint32_t>(tree), output, block);
        batch.report(context, static_cast<double>(++trees_done) / static_cast<double>(jobs * trees));
        context.poll();
      }
      const std::lock_guard lock(mutex);
      for (size_t tile = 0; tile < block.tiles; ++tile) {
        const Span<uint64_t> sums = own.span().slice(own_layout.totals_at(tile, 0), own_layout.totals_at(1, 0));
        uint64_t* totals = &batch.totals[batch.layout.totals_at(first + tile, output)];
        std::transform(sums.begin(), sums.end(), totals, totals, std::plus<>());
      }
    }
  });
}

}  // namespace

void shap_values(Context& context, const shap::Outputs& outputs, const forest::Table& table,
                 const shap::Results& results) {
  shap::explain_in_batches(context, outputs, table, kTileRows, shap::kBatchBytes, results,
                           [&](const shap::Batch& batch) { fill_totals(context, outputs, batch); });
}

}  // namespace zf::cpu
