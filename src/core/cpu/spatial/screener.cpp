#include "cpu/spatial/screener.h"

#include <algorithm>

namespace zf::cpu {

using spatial::kLeafSize;
using spatial::kNoRow;

namespace {

bool is_empty(const SlotMask& mask) { return (mask[0] | mask[1] | mask[2] | mask[3]) == 0; }

uint32_t count_slots(const SlotMask& mask) {
  return count_bits(mask[0]) + count_bits(mask[1]) + count_bits(mask[2]) + count_bits(mask[3]);
}

template <class Body>
void each_slot(SlotMask mask, Body body) {
  for (uint32_t word = 0; word < mask.size(); word += 2) {
    for (uint64_t rest = uint64_t{mask[word + 1]} << 32 | mask[word]; rest != 0; rest &= rest - 1) {
      body(word * 32 + __builtin_ctzll(rest));
    }
  }
}

// Metric::square() of several pairs in open space. Each sum waits for its last addition, so they take turns.
constexpr size_t kPairsAtOnce = 4;

void open_squares(const double* const* queries, const double* const* points, int axes, double* squares) {
  using Two = double __attribute__((vector_size(16)));
  const auto terms = [&](size_t pair, int axis) {
    Two query;
    Two point;
    memcpy(&query, queries[pair] + axis, sizeof(query));
    memcpy(&point, points[pair] + axis, sizeof(point));
    return (query - point) * (query - point);
  };
  Two sums[kPairsAtOnce / 2] = {};
  for (int axis = 0; axis < axes; axis += 2) {
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kPairsAtOnce; pair += 2) {
      const Two one = terms(pair, axis);
      const Two other = terms(pair + 1, axis);
      sums[pair / 2] = (sums[pair / 2] + Two{one[0], other[0]}) + Two{one[1], other[1]};
    }
  }
  memcpy(squares, sums, sizeof(sums));
}

}  // namespace

Screener::Screener(Context& context, const spatial::Screening& screening, Client& client)
    : context_(context),
      screening_(screening),
      client_(client),
      width_(screening.queries.rough.width),
      points_((kSlots + 1) * width_),
      found_(size_t{kSlots} * kSlots),
      tile_(size_t{kLeafSize} * screening.atlas.metric.axes) {}

void Screener::run(uint32_t panel, uint32_t begin, uint32_t end) {
  panel_ = panel;
  query_rows_ = screening_.queries.rough.rows + size_t{panel} * kSlots;
  std::fill_n(reaches_, kSlots, spatial::kNoReach);
  const RoughPanel own(screening_.queries.rough, panel);
  for (uint32_t query = begin; query < end; ++query) {
    own.read(query, &points_[query * width_]);
    refresh(query);
  }
  farthest_ = *std::max_element(reaches_, reaches_ + kSlots);
  for (uint32_t turn = 0; turn < screening_.atlas.districts.count && farthest_ >= 0; ++turn) {
    const spatial::Approach district = screening_.approach(panel, turn);
    if (district.gap() <= farthest_) visit_district(district);
  }
}

void Screener::refresh(uint32_t query) {
  const float norm = screening_.queries.rough.norms[size_t{panel_} * kSlots + query];
  reaches_[query] = screening_.atlas.screen.reach(client_.limit(query), norm);
  terms_[query] = screening_.atlas.screen.query_term(reaches_[query], norm);
}

void Screener::visit_district(const spatial::Approach& district) {
  const spatial::RoughPanels& hubs = screening_.atlas.districts.hubs;
  float* hub = &points_[kSlots * width_];
  RoughPanel(hubs, district.hub / kSlots).read(district.hub % kSlots, hub);
  RoughPanel leading(screening_.queries.rough, panel_);
  leading.terms = screening_.queries.lead_terms + size_t{panel_} * kSlots;
  products_.shortfalls(hub, hubs.terms[district.hub], leading, leads_);
  const auto asking = [&](float lead) { return products_.within_reach(leads_, lead, district.closeness, reaches_); };
  if (is_empty(asking(district.other_lead))) return;

  bool has_settled = false;
  for (uint32_t step = 0; step < district.panels; ++step) {
    const uint32_t panel = spatial::Screening::panel_at(district, step, panel_);
    const float lead = screening_.lead_of(panel, panel_);
    if (district.gap(lead) > farthest_ || screening_.skips_panel(panel, panel_)) continue;
    if (const uint32_t passed = screen(panel, asking(lead)); passed > 0) {
      settle(panel, passed);
      has_settled = true;
    }
    if (step % 8 == 0) context_.poll();
  }
  if (has_settled) farthest_ = *std::max_element(reaches_, reaches_ + kSlots);
}

// Returns how many pairs have passed.
uint32_t Screener::screen(uint32_t panel, const SlotMask& asking) {
  uint32_t queries[kSlots];
  uint32_t count = 0;
  each_slot(asking, [&](uint32_t query) { queries[count++] = query; });
  hit_count_ = 0;
  if (count == 0) return 0;
  const RoughPanel columns(screening_.atlas.points.rough, panel);
  for (uint32_t first = 0; first < count; first += kBandSize) {
    Band band{};
    for (uint32_t row = 0; row < kBandSize; ++row) {
      const uint32_t query = queries[smaller(first + row, count - 1)];
      band.points[row] = &points_[query * width_];
      band.terms[row] = terms_[query];
    }
    SlotMask passed[kBandSize];
    products_.screen(band, columns, passed);
    for (uint32_t row = 0; row < smaller(kBandSize, count - first); ++row) {
      hits_[hit_count_] = queries[first + row];
      passed_[hit_count_] = passed[row];
      hit_count_ += is_empty(passed[row]) ? 0 : 1;
    }
  }
  uint32_t pairs = 0;
  for (uint32_t hit = 0; hit < hit_count_; ++hit) pairs += count_slots(passed_[hit]);
  return pairs;
}

void Screener::settle(uint32_t panel, uint32_t passed) {
  // From so many pairs on, it pays to lay the exact points out for vector instructions.
  constexpr uint32_t kCrowd = 8 * kSlots;
  const uint32_t* rows = screening_.atlas.points.rough.rows + size_t{panel} * kSlots;
  if (keep_wanted(panel, passed >= kSlots) >= kCrowd) {
    measure_crowds(rows);
  } else {
    measure_singly(rows);
  }
  for (uint32_t hit = 0; hit < hit_count_; ++hit) refresh(hits_[hit]);
}

// Takes out of passed_ the pairs that the Errand does not want, and returns how many are left. Where they are many,
// each point's label is looked up only once.
uint32_t Screener::keep_wanted(uint32_t panel, bool is_crowded) {
  const uint32_t* rows = screening_.atlas.points.rough.rows + size_t{panel} * kSlots;
  uint32_t labels[kSlots];
  if (is_crowded) {
    for (uint32_t slot = 0; slot < kSlots; ++slot) labels[slot] = screening_.label(client_, rows[slot]);
  }
  uint32_t kept = 0;
  for (uint32_t hit = 0; hit < hit_count_; ++hit) {
    const uint32_t own = client_.own_label(hits_[hit]);
    SlotMask& mask = passed_[hit];
    if (is_crowded) {
      const SlotMask wanted = products_.unlike(labels, own);
      for (uint32_t word = 0; word < mask.size(); ++word) mask[word] &= wanted[word];
    } else {
      each_slot(mask, [&](uint32_t slot) {
        const uint32_t label = screening_.label(client_, rows[slot]);
        if (label == kNoRow || label == own) mask[slot / 32] &= ~(1U << slot % 32);
      });
    }
    if (screening_.meets_once && panel == panel_) {
      for (uint32_t word = 0; word * 32 <= hits_[hit]; ++word) mask[word] &= ~low_bits(hits_[hit] + 1 - word * 32);
    }
    kept += count_slots(mask);
  }
  return kept;
}

void Screener::measure_crowds(const uint32_t* rows) {
  context_.poll();
  const spatial::Metric& metric = screening_.atlas.metric;
  for (uint32_t word = 0; word < kSlots / kLeafSize && rows[0] != kNoRow; ++word, rows += kLeafSize) {
    for (uint32_t slot = 0; slot < kLeafSize; ++slot) {
      const double* point = screening_.point(rows[slot] != kNoRow ? rows[slot] : rows[0]);
      for (int axis = 0; axis < metric.axes; ++axis) tile_[axis * kLeafSize + slot] = point[axis];
    }
    size_t count = 0;
    for (uint32_t hit = 0; hit < hit_count_; ++hit) {
      if (passed_[hit][word] == 0) continue;
      const uint32_t query = hits_[hit];
      const double* point = screening_.query(query_rows_[query]);
      Squares squares;
      uint32_t near = tiles_.to_points(metric, point, tile_.data(), kLeafSize, client_.limit(query), squares);
      for (near &= passed_[hit][word]; near != 0; near &= near - 1) {
        found_[count++] = {query, rows[lowest_bit(near)], squares[lowest_bit(near)]};
      }
    }
    client_.offer(found_.data(), count);
  }
}

void Screener::measure_singly(const uint32_t* rows) {
  const spatial::Metric& metric = screening_.atlas.metric;
  size_t count = 0;
  for (uint32_t hit = 0; hit < hit_count_; ++hit) {
    each_slot(passed_[hit], [&](uint32_t slot) {
      __builtin_prefetch(screening_.point(rows[slot]));
      found_[count++] = {hits_[hit], rows[slot], 0};
    });
  }
  for (size_t first = 0; first < count; first += kPairsAtOnce) {
    const double* queries[kPairsAtOnce];
    const double* points[kPairsAtOnce];
    for (size_t pair = 0; pair < kPairsAtOnce; ++pair) {
      const Found& found = found_[smaller(first + pair, count - 1)];
      queries[pair] = screening_.query(query_rows_[found.query]);
      points[pair] = screening_.point(found.row);
    }
    double squares[kPairsAtOnce];
    if (metric.wraps) {
      for (size_t pair = 0; pair < kPairsAtOnce; ++pair) squares[pair] = metric.square(queries[pair], points[pair]);
    } else {
      open_squares(queries, points, metric.axes, squares);
    }
    for (size_t pair = 0; pair < kPairsAtOnce; ++pair) found_[first + pair].square = squares[pair];
  }
  client_.offer(found_.data(), count);
}

}  // namespace zf::cpu
