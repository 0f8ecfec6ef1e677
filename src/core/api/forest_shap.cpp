#include "api/forest_shap.h"

#include "api/forest_cost.h"
#include "cpu/forest/shap.h"
#include "cuda/forest/shap.h"

namespace zf::api {
namespace {

// Fitted to the part "forests-shap" of inst/bench on an H100 and its host. Seconds for planning one leaf on one thread,
// and for one row at one leaf; then the warp instructions in double precision for a row at a leaf.
constexpr double kPlanLeaf = 9e-8;
constexpr double kCpuLeaf = 1e-8;
constexpr double kGpuLeaf = 2e-11;
constexpr double kLeafDoubles = 3;

bool gpu_holds_tours([[maybe_unused]] CacheKey key) {
  if constexpr (kWithCuda) return cuda::holds_tours(key, warm_gpu());
  return false;
}

Cost shap_cost(const Context& context, const forest::shap::Outputs& outputs, const forest::shap::Results& results) {
  const forest::StoredForest& stored = outputs.stored();
  // A class passes over the subtrees that lack it, so many classes cost little more than a few.
  const uint32_t walks = forest::holds_shares(stored.shape().target) ? smaller(outputs.walked(), 3U) : outputs.walked();
  const double leaves = static_cast<double>(stored.leaves()) * walks;
  const double per_row = leaves * (results.interactions != nullptr ? 1 + stored.depth() / 2 : 1);
  const auto in_tiles = [&](size_t lanes) { return static_cast<double>(divide_up(results.rows, lanes) * lanes); };
  const double planning = leaves * kPlanLeaf / context.threads;
  // A CPU takes as long again to fill in the steps.
  return {2 * planning + in_tiles(8) * per_row * kCpuLeaf / context.threads,
          {3 * kGpuCall, in_tiles(32) * per_row * kGpuLeaf, in_tiles(32) * per_row * kLeafDoubles,
           gpu_holds_tours(stored.key()) ? 0 : planning + 70 * leaves * kCopyByte}};
}

}  // namespace

std::vector<double> shap_values(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                                const forest::shap::Results& results) {
  const forest::shap::Outputs outputs(context, stored);
  dispatch(
      context, shap_cost(context, outputs, results), [&] { cpu::shap_values(context, outputs, table, results); },
      [&] { cuda::shap_values(outputs, table, results); });
  std::vector<double> baselines = outputs.baselines();
  for (size_t output = 0; output < baselines.size(); ++output) baselines[output] *= results.scales[output];
  return baselines;
}

}  // namespace zf::api
