// The ExactSearch of search.h, for nodes of up to kExactRows rows.
#include "cpu/forest/digit_sort.h"
#include "cpu/forest/search.h"

namespace zf::cpu {
namespace {

// A column's rows in order, as the steps of a Scanner. A key's high word is its row's offset, and its low word the
// row's place in the node. One more key ends the last run.
struct SortedRows {
  static constexpr bool kStepsAreRows = true;

  const uint64_t* keys;
  const Tally<int32_t>* tallies;
  RowSums<int32_t> row_sums;

  uint32_t offset(uint32_t step) const { return static_cast<uint32_t>(keys[step] >> 32); }
  const Tally<int32_t>& tally(uint32_t step) const { return tallies[static_cast<uint32_t>(keys[step])]; }
  bool ends_run(uint32_t step) const { return offset(step) != offset(step + 1); }
  void add_channels(uint32_t step, int32_t* sums) const {
    row_sums.add_to(sums, static_cast<uint32_t>(keys[step]), tally(step));
  }
};

using Lanes = int32_t __attribute__((vector_size(16)));

constexpr int kFewRowBits = 6;
constexpr uint32_t kFewRows = 48;

// Places each row by counting the smaller ones, which has no branch to guess.
void sort_few(const uint32_t* offsets, uint32_t count, uint64_t* keys) {
  std::array<int32_t, kFewRows + 8> unique;
  for (uint32_t index = 0; index < count; ++index)
    unique[index] = static_cast<int32_t>(offsets[index] << kFewRowBits | index);
  std::fill_n(&unique[count], 8, INT32_MAX);
  for (uint32_t first = 0; first < count; first += 8) {
    std::array<Lanes, 2> own;
    memcpy(own.data(), &unique[first], sizeof own);
    std::array<Lanes, 2> below{};
    for (uint32_t other = 0; other < count; ++other) {
      below[0] -= own[0] > unique[other];
      below[1] -= own[1] > unique[other];
    }
    // The padding lands just past the end.
    const auto places = bit_cast<std::array<uint32_t, 8>>(below);
    for (uint32_t lane = 0; lane < 8; ++lane)
      keys[places[lane]] = uint64_t{offsets[first + lane]} << 32 | (first + lane);
  }
}

}  // namespace

forest::RankRange ExactSearch::gather(const forest::Field& field, const uint32_t* orders) {
  forest::RankRange range;
  const uint32_t count = count_;
  uint32_t* offsets = offsets_.data();
  std::fill_n(&offsets[count], 4, 0);
  read_ranks(field, orders, rows_.data(), count, offsets, range);
  const auto missing = static_cast<int32_t>(range.highest + 1);
  for (uint32_t index = 0; index < count; index += 4) {
    Lanes ranks;
    memcpy(&ranks, &offsets[index], sizeof ranks);
    ranks = (ranks > missing ? missing : ranks) - static_cast<int32_t>(range.lowest);
    memcpy(&offsets[index], &ranks, sizeof ranks);
  }
  return range;
}

const uint64_t* ExactSearch::sort(uint32_t highest_offset) {
  uint64_t* keys = keys_[0].data();
  const uint32_t count = count_;
  const int bits = bit_width(highest_offset);
  if (count <= kFewRows && bits + kFewRowBits < 31) {
    sort_few(offsets_.data(), count, keys);
  } else {
    for (uint32_t index = 0; index < count; ++index) keys[index] = uint64_t{offsets_[index]} << 32 | index;
    // A pass costs about as much per digit as per row.
    const int passes = divide_up(bits, std::clamp(bit_width(count) + 1, 6, kMaxDigitBits));
    const int digit_bits = divide_up(bits, passes);
    const uint32_t mask = low_bits(digit_bits);
    uint64_t* other = keys_[1].data();
    for (int shift = 32; shift < 32 + bits; shift += digit_bits) {
      sort_by_digit(keys, other, count, digit_bits, [=](uint64_t key) { return key >> shift & mask; });
      std::swap(keys, other);
    }
  }
  keys[count] = UINT64_MAX;
  return keys;
}

void ExactSearch::load(const NodeSurvey& node) {
  const auto scale = training_.scale<int32_t>(node.extent);
  count_ = static_cast<uint32_t>(node.entries.size());
  scanner_.totals.reset(node);
  scanner_.room = node.relabelling.room;
  sums_ = node.row_sums(scale, node.entries, room_for_sums_);
  for (uint32_t index = 0; index < count_; ++index) {
    rows_[index] = training_.table.row(node.entries[index].row);
    tallies_[index] = node.tally(scale, node.entries[index]);
    scanner_.totals.add(tallies_[index], sums_, index);
  }
}

void ExactSearch::try_column(const NodeSurvey& node, uint32_t column, const uint32_t* orders, forest::Cut& best) {
  if (count_ == 0) load(node);
  const forest::RankRange range = gather(training_.table.fields[column], orders);
  const uint32_t missing = range.highest + 1 - range.lowest;
  if (size_t{missing} * (4 + scanner_.totals.by_channel.size()) <= size_t{count_} * 8) {
    histogram_.reset(missing + 1, node);
    histogram_.add(tallies_.data(), sums_, count_,
                   [offsets = offsets_.data()](uint32_t index) { return offsets[index]; });
    scanner_.improve(histogram_, column, [&](uint32_t bin) { return range.lowest + bin; }, best);
    return;
  }
  const SortedRows sorted{sort(range.has_missing ? missing : missing - 1), tallies_.data(), sums_};
  uint32_t present = count_;
  while (sorted.offset(present - 1) == missing) --present;
  scanner_.improve(
      sorted, present, count_, column, [&](uint32_t step) { return range.lowest + sorted.offset(step); }, best);
}

forest::Cut ExactSearch::search_in_lanes(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders) {
  forest::Cut best;
  for (uint32_t tried = 0; tried < training_.mtry; tried += kColumnLanes) {
    if (tried % 1024 == 1024 - kColumnLanes) context_.poll();
    const uint32_t wanted = smaller(training_.mtry - tried, kColumnLanes);
    ColumnLanes columns;
    for (uint32_t column = 0; columns.count < wanted && draws.next(column);) {
      columns.add(column, training_.table.fields[column]);
    }
    if (columns.count == 0) break;
    const bool searched = lanes_.search(node, columns, orders);
    for (uint32_t lane = 0; lane < columns.count; ++lane) {
      if (!searched || lanes_.met_missing(columns, lane)) {
        try_column(node, columns.column[lane], orders, best);
      } else if (const forest::Cut cut = lanes_.cut(node, columns, lane); cut.score > best.score) {
        best = cut;
      }
    }
  }
  return best;
}

BestCut ExactSearch::search(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders) {
  const auto scale = training_.scale<int32_t>(node.extent);
  count_ = 0;
  if (lanes_.prepare(node, scale)) {
    const forest::Cut best = search_in_lanes(node, draws, orders);
    if (training_.relabels()) return {best, forest::gain_of(best, node.relabelling)};
    return {best, training_.gain(best.score, scale, static_cast<int32_t>(node.extent.draws))};
  }
  forest::Cut best;
  uint32_t column = 0;
  for (uint32_t tried = 1; tried <= training_.mtry && draws.next(column); ++tried) {
    try_column(node, column, orders, best);
    if (tried % 256 == 0) context_.poll();
  }
  if (training_.relabels()) return {best, forest::gain_of(best, node.relabelling)};
  return {best, training_.gain(best.score, scale, scanner_.totals.all.mass)};
}

}  // namespace zf::cpu
