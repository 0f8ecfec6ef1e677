// Chooses the values that a quantised forest can express.
#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "forest/model/quantize.h"
#include "forest/targets/target.h"

namespace zf::forest {
namespace {

// Quantiles of the thresholds in use. Repeats stay, so that a popular threshold is within every tree's reach.
std::vector<double> choose_cuts(std::vector<double> used) {
  std::sort(used.begin(), used.end());
  // A cut takes 8 bytes, so a column with few splits gets few.
  const size_t count = std::clamp<size_t>(used.size() / 4, 32, kMaxCuts);
  std::vector<double> cuts;
  std::unique_copy(used.begin(), used.end(), std::back_inserter(cuts));
  if (cuts.size() <= smaller<size_t>(count, kTopCode)) return cuts;
  cuts.resize(count);
  for (size_t index = 0; index < count; ++index) cuts[index] = used[(2 * index + 1) * used.size() / (2 * count)];
  return cuts;
}

std::vector<std::vector<double>> column_cuts(Context& context, const FullView& full) {
  std::vector<std::vector<double>> cuts(full.shape.columns);
  for (uint32_t index = 0; index < full.shape.trees; ++index) {
    context.poll();
    const Tree tree = full.tree(index);
    for (uint32_t split = 0; split < tree.header.splits; ++split) {
      const Split rule = tree.split(split);
      if (rule.column() >= cuts.size()) throw_damaged();
      if (!rule.is_factor() && rule.threshold() < kInfinity) cuts[rule.column()].push_back(rule.threshold());
    }
  }
  parallel_for(context, cuts.size(), 1,
               [&](size_t column, size_t, int) { cuts[column] = choose_cuts(std::move(cuts[column])); });
  return cuts;
}

// The extremes and an even sample of the leaves' means, ascending.
std::vector<double> sample_means(const FullView& full) {
  constexpr size_t kSample = size_t{1} << 18;
  const size_t stride = 1 + size_t{full.tree(0).header.splits} * full.shape.trees / kSample;
  std::vector<double> means{kInfinity, -kInfinity};
  for (uint32_t index = 0; index < full.shape.trees; ++index) {
    const Tree tree = full.tree(index);
    for (uint32_t leaf = 0; leaf <= tree.header.splits; ++leaf) {
      const double mean = tree.value(leaf);
      if (!std::isfinite(mean)) throw_damaged();
      means[0] = smaller(means[0], mean);
      means[1] = larger(means[1], mean);
      if ((size_t{leaf} + index) % stride == 0) means.push_back(mean);
    }
  }
  std::sort(means.begin(), means.end());
  return means;
}

// Halves the gap with the largest squared rounding error, until there are 256 values or no error.
std::vector<double> choose_palette(const std::vector<double>& means) {
  std::vector<double> palette{means.front(), means.back()};
  while (palette.size() < 256) {
    double worst = 0;
    double chosen = 0;
    for (size_t gap = 1; gap < palette.size(); ++gap) {
      const auto begin = std::upper_bound(means.begin(), means.end(), palette[gap - 1]);
      const auto end = std::lower_bound(begin, means.end(), palette[gap]);
      const double error = std::sqrt(static_cast<double>(end - begin)) * (palette[gap] / 2 - palette[gap - 1] / 2);
      if (error <= worst) continue;
      worst = error;
      chosen = *std::lower_bound(begin, end - 1, palette[gap - 1] / 2 + palette[gap] / 2);
    }
    if (worst == 0) break;
    palette.insert(std::lower_bound(palette.begin(), palette.end(), chosen), chosen);
  }
  return palette;
}

}  // namespace

std::vector<uint8_t> build_codebook(Context& context, const FullView& full) {
  std::vector<double> values =
      holds_shares(full.shape.target) ? std::vector<double>() : choose_palette(sample_means(full));
  const auto palette = static_cast<uint32_t>(values.size());
  std::vector<uint32_t> starts{0};
  for (const std::vector<double>& cuts : column_cuts(context, full)) {
    values.insert(values.end(), cuts.begin(), cuts.end());
    starts.push_back(static_cast<uint32_t>(values.size() - palette));
  }
  const CodebookHeader header{full.shape.columns, starts.back(), palette, full.shape.exponent};
  std::vector<uint8_t> bytes(header.bytes());
  memcpy(bytes.data(), &header, sizeof(header));
  if (!values.empty()) memcpy(&bytes[sizeof(header)], values.data(), sizeof(double) * values.size());
  memcpy(&bytes[header.starts_at()], starts.data(), sizeof(uint32_t) * starts.size());
  return bytes;
}

}  // namespace zf::forest
