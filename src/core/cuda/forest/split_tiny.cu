// Nodes of up to 32 rows, which are most of a tree. A warp splits several side by side, with the rows in registers.
#include <algorithm>

#include "cuda/forest/crews.cuh"
#include "cuda/forest/items.cuh"
#include "cuda/forest/nodes.cuh"
#include "cuda/forest/sort.cuh"
#include "cuda/forest/team.cuh"

namespace zf::cuda {
namespace {

constexpr uint32_t kThreads = 64;

// A member's row of a sorted column.
template <bool kRelabels>
struct OneStep {
  bool filled;
  uint32_t rank;
  uint32_t next_rank;
  uint32_t missing_rank;
  forest::Form form;
  Item item;
  LaterChannels later;
  uint32_t place;
  uint32_t draws;

  __device__ int count() const { return filled ? 1 : 0; }
  __device__ bool may_have_missing() const { return filled && rank == missing_rank; }
  __device__ bool is_missing(int /*step*/) const { return rank == missing_rank; }
  __device__ bool ends_run(int /*step*/) const { return rank != next_rank; }
  __device__ uint32_t last_rank(int /*step*/) const { return rank; }

  template <int kChannels>
  __device__ __forceinline__ void add(int /*step*/, uint32_t first, Sums<int32_t, kChannels>& sums) const {
    if constexpr (kRelabels) {
      later.add_labels(sums, first, place);
    } else {
      item.add_to(sums, first, form, later, place);
      sums.draws += draws;
    }
  }
};

// A team's node. Without one, `size` is 0.
struct TeamNode {
  uint32_t begin = 0;
  uint32_t size = 0;
  Task task{};
};

// The word of a row that holds a column. It is loaded a column ahead, which hides the wait for it.
struct Cell {
  uint32_t column;
  uint32_t word;
};

struct Scored {
  forest::Part<int32_t> mass;
  float terms;
};

// What scan_column() does for squared error without weights or missing values, in half the instructions.
template <int kLanes>
__device__ __forceinline__ Scored score_numbers(Item item, Item whole, const LaterChannels& later, uint32_t place) {
  using Own = Team<kLanes>;
  const forest::Part<int32_t> mass{Own::sum_through(item.mass), whole.mass};
  float terms = forest::squared_imbalance<int32_t>({Own::sum_through(item.value), whole.value}, mass);
#pragma unroll 3
  for (uint32_t channel = 1; channel <= later.count; ++channel) {
    const int32_t left = Own::sum_through(later.at(channel, place));
    terms += forest::squared_imbalance<int32_t>({left, Own::from_member(left, kLanes - 1)}, mass);
  }
  return {mass, terms};
}

// The same for Gini. Two sums of 16 bits share each word: first the draws of all classes and of the first, and then
// those of two more classes at a time.
template <int kLanes>
__device__ __forceinline__ Scored score_counts(uint32_t draws, uint32_t channel, uint32_t most_channels) {
  using Own = Team<kLanes>;
  forest::Part<int32_t> low{};
  forest::Part<int32_t> high{};
  const auto sum_pair = [&](uint32_t pair) {
    const uint32_t left = Own::sum_through(pair);
    const uint32_t whole = Own::from_member(left, kLanes - 1);
    low = {static_cast<int32_t>(left & 0xFFFF), static_cast<int32_t>(whole & 0xFFFF)};
    high = {static_cast<int32_t>(left >> 16), static_cast<int32_t>(whole >> 16)};
  };
  sum_pair(channel == 0 ? draws << 16 | draws : draws);
  const forest::Part<int32_t> mass = low;
  float terms = squared_count_imbalance(high, mass);
  if (most_channels <= 2) return {mass, 2 * terms};
#pragma unroll 1
  for (uint32_t first = 1; first < most_channels; first += 2) {
    sum_pair(channel == first ? draws : channel == first + 1 ? draws << 16 : 0);
    terms += squared_count_imbalance(low, mass);
    terms += squared_count_imbalance(high, mass);
  }
  return {mass, terms};
}

template <int kLanes>
__device__ __forceinline__ forest::Cut elect(const Leader& leader) {
  using Own = Team<kLanes>;
  const uint32_t score = forest::sort_key(leader.cut.score);
  const uint32_t winner = Own::lowest(score == Own::highest(score) ? leader.precedence : UINT32_MAX) % kLanes;
  const uint32_t column_and_side = Own::from_member(2 * leader.cut.column + (leader.cut.missing_left ? 1 : 0), winner);
  return {Own::from_member(leader.cut.score, winner), column_and_side / 2,
          Own::from_member(leader.cut.last_left_rank, winner), column_and_side % 2 != 0};
}

template <bool kRelabels, int kLanes>
__device__ __forceinline__ Found search(const BatchView& batch, const forest::Training& training, const TeamNode& node,
                                        const TeamSurvey<kLanes>& survey, forest::Entry entry) {
  using Own = Team<kLanes>;
  __shared__ uint32_t lists[kThreads / kLanes][TeamDraws<kLanes>::kListWords];
  uint32_t* list = lists[threadIdx.x / kLanes];
  bool splits = node.size != 0 && training.may_split(survey.extent, survey.channels, node.task.depth);
  if (lanes_where(splits) == 0) return {};
  // The members read each other's after TeamDraws::take(), which makes the warp wait.
  const LaterChannels later{dynamic_shared<int32_t>(), kThreads, LaterChannels::count_for(training)};
  const auto scale = training.scale<int32_t>(survey.extent);
  forest::Relabelling relabelling{};
  Item item{};
  if constexpr (kRelabels) {
    relabelling = forest::relabel(training, TeamCrew<kLanes>{entry}, survey.extent, node.task.depth,
                                  later.labels(threadIdx.x - Own::member()));
    splits = splits && relabelling.may_split;
  } else {
    item = Item::of(training, scale, survey.extent, entry, survey.channel, false);
    later.fill(training, scale, survey.extent, entry, threadIdx.x);
  }
  TeamDraws<kLanes> draws(training.column_order(batch.first_tree + node.task.tree, node.task.path),
                          splits ? training.mtry : 0);
  const Item whole{static_cast<int32_t>(Own::sum(item.mass)), static_cast<int32_t>(Own::sum(item.value))};
  const uint32_t* row = training.table.row(entry.row);
  const uint32_t* orders = batch.orders_of(node.task.tree);
  Leader leader;
  for (uint32_t drawn = 0; true;) {
    const uint32_t listed = draws.take(training.table, entry.row, survey.changed, list);
    const uint32_t most_listed = warp_max(listed);
    if (most_listed == 0) break;
    const auto read = [&](uint32_t index) {
      const uint32_t column = index < listed ? list[index] : 0;
      return Cell{column, __ldg(row + training.table.fields[column].word)};
    };
    Cell next = read(0);
    for (uint32_t index = 0; index < most_listed; ++index) {
      const Cell cell = next;
      if (index + 1 < most_listed) next = read(index + 1);
      const forest::Field& field = training.table.fields[cell.column];
      uint32_t key = cell.word >> field.shift & field.mask;
      if (field.is_factor()) key = orders[field.order_at + key];
      const bool filled = index < listed && Own::member() < node.size;
      const bool scans_plainly = !kRelabels && training.is_plain() && lanes_where(filled && key == field.distinct) == 0;
      key = filled ? key * kLanes + Own::member() : UINT32_MAX;
      LaneSort<1>::sort_one<kLanes>(key);
      const uint32_t rank = key / kLanes;
      const uint32_t next_rank = __shfl_down_sync(kAllLanes, key, 1) / kLanes;
      const Item moved = kRelabels ? item : Item{Own::from_member(item.mass, key), Own::from_member(item.value, key)};
      const uint32_t place = threadIdx.x - Own::member() + key % kLanes;
      if (!scans_plainly) {
        const uint32_t count = kRelabels ? 0 : Own::from_member(uint32_t{entry.count}, key);
        const OneStep<kRelabels> step{filled, rank,  next_rank, field.distinct, training.form(),
                                      moved,  later, place,     count};
        const ColumnScan scan{cell.column,          drawn + index, kLanes,          survey.channels,
                              survey.most_channels, kLanes,        relabelling.room};
        scan_column<int32_t, 2, 1, kRelabels>(training, step, scan, leader);
        continue;
      }
      const Scored scored = training.has_labels() ? score_counts<kLanes>(moved.mass, moved.value, survey.most_channels)
                                                  : score_numbers<kLanes>(moved, whole, later, place);
      if (!filled || rank == next_rank || !training.leaves_room(scored.mass.left, scored.mass.whole)) continue;
      if (const float score = forest::squares_score(scored.terms, scored.mass); score > leader.cut.score) {
        leader = {{score, cell.column, rank, scored.mass.left >= scored.mass.right()},
                  Leader::precedence_of(drawn + index, 0)};
      }
    }
    drawn += listed;
  }
  const forest::Cut cut = elect<kLanes>(leader);
  return {cut, kRelabels ? forest::gain_of(cut, relabelling) : training.gain(cut.score, scale, whole.mass)};
}

// Parts the node's rows and passes on its children. Returns the one that is still in this tier, if there is one.
template <int kLanes>
__device__ __forceinline__ TeamNode part(const Round& round, const forest::Training& training, const TeamNode& node,
                                         const TeamSurvey<kLanes>& survey, forest::Entry entry, const Found& found) {
  using Own = Team<kLanes>;
  const BatchView& batch = round.batch;
  const Task& task = node.task;
  const bool has_row = Own::member() < node.size;
  const bool splits = found.cut.found();
  const forest::Field& field = training.table.fields[found.cut.column];
  const uint32_t rank = splits ? field.rank(training.table.row(entry.row), batch.orders_of(task.tree)) : 0;
  const bool left = found.cut.sends_left(rank, field.distinct);
  const uint32_t lefts = Own::where(has_row && left);
  const uint32_t middle = node.begin + count_bits(lefts);
  const bool is_low = rank <= found.cut.last_left_rank;
  const uint32_t lowest_right = Own::lowest(is_low || rank == field.distinct ? UINT32_MAX : rank);

  // Each member works out its own row's child. Most leaves are known here, and never wait in a queue.
  const uint32_t left_draws = Own::sum(left ? entry.count : 0U);
  const uint32_t siblings = left ? lefts : low_bits(node.size) & ~lefts;
  const uint32_t size = count_bits(siblings);
  const bool goes_on = has_row && splits && size > 1 && (siblings & ~survey.same_class) != 0 &&
                       (left ? left_draws : survey.extent.draws - left_draws) >= training.fewest_draws;
  const uint32_t begin = left ? node.begin : middle;
  const uint32_t place = Own::count_below(siblings);
  if (has_row) (goes_on ? round.entries_at(task.depth + 1) : batch.entries)[begin + place] = entry;
  if (splits && Own::member() == 0) {
    batch.slots[middle].split = {
        node.begin,   task.left_turns, forest::column_and_flags(found.cut, field), found.cut.last_left_rank,
        lowest_right, found.gain};
    batch.start_leaf(middle);
  }
  const bool stays = goes_on && round.tier_of(size) == round.tier;
  round.enqueue_together(goes_on && !stays && place == 0, begin, task.child(middle, left));

  const uint32_t staying = Own::where(stays);
  if (staying == 0) return {};
  const bool left_stays = (staying & lefts) != 0;
  return {left_stays ? node.begin : middle, static_cast<uint32_t>(count_bits(staying)), task.child(middle, left_stays)};
}

// A warp has `share` nodes of the queue, which its teams take as they fall idle.
template <class Kind, int kLanes>
__global__ void __launch_bounds__(kThreads, Kind::kIsPlain ? 16 : 10)
    split_tiny_nodes(const __grid_constant__ Round round, uint32_t count, uint32_t share) {
  using Own = Team<kLanes>;
  const forest::Training training = Kind::narrow(round.batch.training);
  if (lanes_where(*round.cancelled != 0) != 0) return;
  uint32_t next = static_cast<uint32_t>(thread_index() / kWarpSize) * share;
  const uint32_t end = smaller(next + share, count);
  for (TeamNode node; true;) {
    const uint32_t idle = lanes_where(node.size == 0);
    const uint32_t turn = next + count_bits(idle & lanes_below()) / kLanes;
    next += count_bits(idle) / kLanes;
    if (node.size == 0 && turn < end) {
      node.begin = round.nodes[turn];
      node.task = round.batch.slots[node.begin + 1].task;
      node.size = node.task.end - node.begin;
    }
    if (lanes_where(node.size != 0) == 0) return;
    forest::Entry entry{};
    if (node.size != 0) entry = round.entries_at(node.task.depth)[node.begin + smaller(Own::member(), node.size - 1)];
    if (Own::member() >= node.size) entry.count = 0;
    const TeamSurvey<kLanes> survey(training, entry);
    const Found found = search<Kind::kRelabels>(round.batch, training, node, survey, entry);
    __syncwarp();
    node = part(round, training, node, survey, entry, found);
    __syncwarp();
  }
}

template <class Kind, int kLanes = kWarpSize>
void launch_tier(const Round& round, uint32_t count) {
  if constexpr (kLanes > 4) {
    if (tier_rows(round.tier) < kLanes) return launch_tier<Kind, kLanes / 2>(round, count);
  }
  // Long shares keep a warp's teams busy together, and short ones the card.
  constexpr uint32_t kTeams = kWarpSize / kLanes;
  const uint32_t share = kTeams * std::clamp(count / (256 * kTeams * device_profile().multiprocessors), 1U, 16U);
  Grid grid = grid_for(size_t{divide_up(count, share)} * kWarpSize, kThreads);
  grid.shared_bytes = size_t{LaterChannels::count_for(round.batch.training)} * kThreads * sizeof(int32_t);
  launch(split_tiny_nodes<Kind, kLanes>, grid, round, count, share);
}

}  // namespace

void split_in_teams(Round round, uint32_t count) {
  with_kind(round.batch.training, [&](auto kind) { launch_tier<decltype(kind)>(round, count); });
}

}  // namespace zf::cuda
