// A curve is a sum of steps, one for each event. Each row has some cells, which stand for stretches of time, and a step
// is added to the cell of its event. Rises are integers, so a curve never turns back by rounding.
#include "forest/predict/curves.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/host_array.h"
#include "base/parallel.h"
#include "forest/model/cohorts.h"

namespace zf::forest {
namespace {

constexpr uint32_t kNoCell = UINT32_MAX;

// The members of one leaf, checked.
class Cohort {
 public:
  struct Member {
    uint32_t row;
    uint32_t count;
  };

  Cohort(const Tree& tree, uint32_t leaf, const Response& response) {
    const auto* ends = tree.part<uint32_t>(CohortLayout(tree.header, response.outputs, 0).ends_at);
    const uint32_t members = ends[tree.header.splits];
    const CohortLayout layout(tree.header, response.outputs, members);
    const uint32_t begin = leaf == 0 ? 0 : ends[leaf - 1];
    if (layout.end > tree.header.orders_at() || begin > ends[leaf] || ends[leaf] > members) throw_damaged();
    rows_ = {tree.part<uint32_t>(layout.rows_at) + begin, ends[leaf] - begin};
    draws_ = tree.bytes + layout.draws_at + begin;
    if (!rows_.empty() && *std::max_element(rows_.begin(), rows_.end()) >= response.order.size()) throw_damaged();
  }

  size_t size() const { return rows_.size(); }
  Member operator[](size_t index) const { return {rows_[index], draws_[index]}; }

 private:
  Span<const uint32_t> rows_;
  const uint8_t* draws_;
};

// The curve that is wanted, and the cells that its steps are added to.
struct Sought {
  const Response& response;
  Curve curve;
  std::vector<uint32_t> cells;  // of each training row's event, or kNoCell
  double unit;                  // what a rise of 1 is stored as
};

struct Step {
  uint32_t cell;
  int64_t rise;
};

// The steps of the leaves that are reached in one tree. A leaf has at most one for each cell, however large it is.
class TreeSteps {
 public:
  void fill(const Reached& reached, uint32_t number, const Sought& sought) {
    const Tree tree = reached.forest.tree(number);
    steps_.clear();
    starts_.assign(tree.header.leaves() + 1, 0);
    // Until its turn comes, a leaf's end tells whether it is reached.
    for (size_t row = 0; row < reached.rows; ++row) {
      if (const uint32_t leaf = reached.leaf(number, row); leaf != Reached::kNoLeaf) starts_[leaf + 1] = 1;
    }
    for (uint32_t leaf = 0; leaf < tree.header.leaves(); ++leaf) {
      if (starts_[leaf + 1] != 0) add_leaf(Cohort(tree, leaf, sought.response), sought);
      starts_[leaf + 1] = static_cast<uint32_t>(steps_.size());
    }
  }

  Span<const Step> of(uint32_t leaf) const {
    return {steps_.data() + starts_[leaf], starts_[leaf + 1] - starts_[leaf]};
  }

 private:
  void add_leaf(const Cohort& cohort, const Sought& sought) {
    struct Line {
      double height = 0;
      int64_t stored = 0;
      uint32_t cell = kNoCell;
      size_t step = 0;
    };
    std::array<Line, Survival::kMostCauses> lines;
    for_each_event(sought.response, cohort, [&](const Event& event) {
      const uint32_t cell = sought.cells[event.row];
      if (cell == kNoCell) return;
      Line& line = lines[sought.curve == Curve::incidence ? event.cause - 1 : 0];
      if (cell != line.cell) {
        line.cell = cell;
        line.step = steps_.size();
        steps_.push_back({cell, 0});
      }
      line.height =
          sought.curve == Curve::hazard ? line.height + event.hazard : smaller(line.height + event.incidence(), 1.0);
      // Rounding the height, and not each rise, keeps errors from adding up.
      const auto stored = static_cast<int64_t>(std::rint(line.height * sought.unit));
      steps_[line.step].rise += stored - line.stored;
      line.stored = stored;
    });
  }

  std::vector<Step> steps_;
  std::vector<uint32_t> starts_;
};

// For each row, its rises in `width` adjacent cells, summed over the trees.
class Rises {
 public:
  // `firsts` has each row's first cell, or is empty if that is 0. Otherwise a leaf's cells must ascend.
  Rises(Context& context, const Descent& descent, const Sought& sought, size_t width, Span<const uint32_t> firsts = {})
      : voters(descent.rows), width_(width), sums_(descent.rows * width) {
    parallel_each(context, sums_.size(), [&](size_t index) { sums_[index] = 0; });
    // Few enough trees at a time that their steps stay in the cache.
    std::vector<TreeSteps> steps(larger(context.threads, 32));
    descent.for_each_group([&](const Reached& reached) {
      for (uint32_t first = 0; first < reached.trees(); first += steps.size()) {
        const size_t count = smaller<size_t>(steps.size(), reached.trees() - first);
        parallel_for(context, count, 1,
                     [&](size_t index, size_t, int) { steps[index].fill(reached, first + index, sought); });
        parallel_for(context, descent.rows, 256, [&](size_t begin, size_t end, int /*worker*/) {
          for (uint32_t index = 0; index < count; ++index) {
            for (size_t row = begin; row < end; ++row) {
              const uint32_t leaf = reached.leaf(first + index, row);
              if (leaf != Reached::kNoLeaf) add(row, steps[index].of(leaf), firsts.empty() ? 0 : firsts[row]);
            }
          }
        });
      }
    });
  }

  Span<int64_t> of(size_t row) const { return sums_.span().slice(row * width_, width_); }

  std::vector<uint32_t> voters;

 private:
  void add(size_t row, Span<const Step> steps, uint32_t first) {
    ++voters[row];
    int64_t* sums = of(row).data();
    const Step* step = steps.begin();
    if (first != 0) step = std::partition_point(step, steps.end(), [&](const Step& own) { return own.cell < first; });
    for (; step != steps.end() && step->cell - first < width_; ++step) sums[step->cell - first] += step->rise;
  }

  size_t width_;
  HostArray<int64_t> sums_;
};

// As fine as lets a row's hazard, summed over all trees, fit 62 bits.
double unit_for(const Shape& shape) { return power_of_two(62 - Survival::kVoteExponent - bit_width(shape.trees)); }

}  // namespace

void mean_curves(Context& context, const Descent& descent, const Response& response, Curve curve,
                 Span<const double> times, double* curves) {
  const size_t lines = curve == Curve::incidence ? response.outputs : 1;
  Sought sought{response, curve, std::vector<uint32_t>(response.rows(), kNoCell), unit_for(descent.shape)};
  size_t next = 0;
  for (const uint32_t row : response.order) {
    while (next < times.size() && times[next] < response.value(row, Survival::kTime)) ++next;
    const uint32_t cause = Survival::cause(response, row);
    if (cause != 0 && next < times.size()) sought.cells[row] = (lines == 1 ? 0 : cause - 1) * times.size() + next;
  }
  const Rises rises(context, descent, sought, lines * times.size());
  parallel_for(context, descent.rows, 256, [&](size_t begin, size_t end, int /*worker*/) {
    for (size_t row = begin; row < end; ++row) {
      const int64_t one = rises.voters[row] * static_cast<int64_t>(sought.unit);
      int64_t height = 0;
      for (size_t cell = 0; cell < lines * times.size(); ++cell) {
        height = rises.of(row)[cell] + (cell % times.size() == 0 ? 0 : height);
        const auto found = static_cast<double>(curve == Curve::survival ? one - height : height);
        curves[cell * descent.rows + row] = one == 0 ? ValueLeaves::missing() : found / static_cast<double>(one);
      }
    }
  });
}

// A cell for every time would take too much memory. So each round finds a few more of the leading bits of the median's
// number among the distinct times.
void median_times(Context& context, const Descent& descent, const Response& response, double* medians) {
  std::vector<double> times;
  std::vector<uint32_t> numbers(response.rows());
  for (const uint32_t row : response.order) {
    if (Survival::cause(response, row) == 0) continue;
    const double time = response.value(row, Survival::kTime);
    if (times.empty() || times.back() != time) times.push_back(time);
    numbers[row] = times.size() - 1;
  }
  constexpr int kMostBits = 7;
  const int bits = larger(bit_width(times.size()), 1);
  const int rounds = divide_up(bits, kMostBits);
  const int digit_bits = divide_up(bits, rounds);
  const uint32_t width = 1U << digit_bits;

  Sought sought{response, Curve::survival, numbers, unit_for(descent.shape)};
  std::vector<uint32_t> found(descent.rows);
  std::vector<int64_t> fallen(descent.rows);
  for (int round = 1; round <= rounds; ++round) {
    for (size_t row = 0; row < numbers.size(); ++row) sought.cells[row] = numbers[row] >> (rounds - round) * digit_bits;
    for (uint32_t& first : found) first <<= digit_bits;
    const Rises rises(context, descent, sought, width, found);
    parallel_for(context, descent.rows, 256, [&](size_t begin, size_t end, int /*worker*/) {
      for (size_t row = begin; row < end; ++row) {
        // A curve that is exactly a half may have been rounded to either side.
        const int64_t half = rises.voters[row] * static_cast<int64_t>(sought.unit * (0.5 - 0x1p-32));
        // A curve that stays above a half ends in the last cell, which is past all the times.
        uint32_t cell = 0;
        for (; cell + 1 < width && (half == 0 || fallen[row] + rises.of(row)[cell] < half); ++cell) {
          fallen[row] += rises.of(row)[cell];
        }
        found[row] += cell;
      }
    });
  }
  for (size_t row = 0; row < descent.rows; ++row) {
    medians[row] = found[row] < times.size() ? times[found[row]] : ValueLeaves::missing();
  }
}

}  // namespace zf::forest
