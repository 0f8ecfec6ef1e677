#include "pieces/groups.h"

#include "spatial/cluster/union_find.h"

namespace zf::pieces {

using spatial::find_root;
using spatial::kNoRow;

namespace {

// Groups below this size are numbered by counting, and the few others by sorting.
constexpr uint32_t kLargeGroup = 1024;

struct Label {
  uint32_t number;
  uint32_t size;
};

}  // namespace

PieceGroups::PieceGroups(Context& context, spatial::Engine& engine, const Partition& partition,
                         const std::vector<Patch>& points, double limit)
    : context_(context), engine_(engine), partition_(partition), points_(points), limit_(limit), first_slots_{0} {
  for (const Patch& patch : points) first_slots_.push_back(first_slots_.back() + patch.size());
  leaders_ = HostArray<uint32_t>(first_slots_.back());
  sizes_ = HostArray<uint32_t>(first_slots_.back());
  for (size_t piece = 0; piece < points.size(); ++piece) {
    context.set_progress(static_cast<double>(piece) / static_cast<double>(points.size()));
    if (points[piece].size() > 0) link_piece(piece);
  }
  link_shells();
  settle_absorbed();
}

void PieceGroups::link_piece(size_t piece) const {
  const uint32_t first = first_slots_[piece];
  uint32_t* leaders = &leaders_[first];
  engine_.leaders(partition_.view(points_[piece]), limit_, leaders, &sizes_[first]);
  parallel_each(context_, points_[piece].size(), [=](size_t place) { leaders[place] += first; });
}

// Only the outer points of a piece can have friends in another. Their patches hold slots in place of rows.
void PieceGroups::link_shells() {
  const Borders whole(context_, partition_, points_);
  std::vector<Patch> shells;
  size_t count = 0;
  for (size_t piece = 0; piece < points_.size(); ++piece) {
    const Selection outer = whole.outer(piece, limit_);
    const Patch& shell = shells.emplace_back(copy_selected(context_, outer));
    for (size_t at = 0; at < shell.size(); ++at) shell.rows[at] = first_slots_[piece] + outer.places[at];
    count += shell.size();
  }
  if (count <= partition_.capacity) return link_patch(join_patches(context_, addresses_of(shells)));
  Borders borders(context_, partition_, shells);
  for (size_t piece = 0; piece < shells.size(); ++piece) {
    if (shells[piece].size() == 0) continue;
    borders.each(piece, piece, {limit_, kNoRow}, [&](const Border& border) {
      const Selection facing = borders.facing(piece, shells[piece], border, [&](size_t) { return limit_; });
      link_between(copy_selected(context_, facing), border.points);
    });
  }
}

// A link among any of the points is a true link, so a border is linked as one job with the points that face it.
void PieceGroups::link_between(const Patch& a, const Patch& b) {
  if (a.size() + b.size() <= partition_.capacity) return link_patch(join_patches(context_, {&a, &b}));
  const Patch& large = a.size() > b.size() ? a : b;
  for (const size_t parity : {0, 1}) {
    const Selection half = select(context_, large, [=](size_t place, const double*) { return place % 2 == parity; });
    link_between(copy_selected(context_, half), &large == &a ? b : a);
  }
}

void PieceGroups::link_patch(const Patch& patch) {
  if (patch.size() == 0) return;
  const HostArray<uint32_t> found(patch.size());
  engine_.leaders(partition_.view(patch), limit_, found.data(), nullptr);
  parallel_for(context_, patch.size(), size_t{1} << 12, [&](size_t begin, size_t end, int) {
    for (size_t at = begin; at < end; ++at) {
      found[at] = found[at] == at ? kNoRow : absorb(patch.rows[at], patch.rows[found[at]]);
    }
  });
  std::remove_copy(found.begin(), found.end(), std::back_inserter(absorbed_), kNoRow);
}

// Unites two points' groups under the earlier row. Returns the leader that gives way, or kNoRow if they were one.
uint32_t PieceGroups::absorb(uint32_t slot, uint32_t other) const {
  return spatial::unite_by(leaders_.data(), atomic_read(&leaders_[slot]), atomic_read(&leaders_[other]),
                           [&](uint32_t a, uint32_t b) { return row_of(a) < row_of(b); });
}

void PieceGroups::settle_absorbed() const {
  parallel_for(context_, absorbed_.size(), size_t{1} << 12, [&](size_t begin, size_t end, int) {
    for (size_t at = begin; at < end; ++at) {
      atomic_add(&sizes_[find_root(leaders_.data(), absorbed_[at])], std::exchange(sizes_[absorbed_[at]], 0));
    }
  });
}

uint32_t PieceGroups::row_of(uint32_t slot) const {
  const size_t piece = std::upper_bound(first_slots_.begin(), first_slots_.end(), slot) - first_slots_.begin() - 1;
  return points_[piece].rows[slot - first_slots_[piece]];
}

void PieceGroups::write_leaders(uint32_t* first_rows, uint32_t* sizes) const {
  for (size_t piece = 0; piece < points_.size(); ++piece) {
    parallel_each(context_, points_[piece].size(), [&](size_t place) {
      const auto slot = static_cast<uint32_t>(first_slots_[piece] + place);
      first_rows[points_[piece].rows[place]] = row_of(find_root(leaders_.data(), slot));
      if (sizes != nullptr) sizes[points_[piece].rows[place]] = sizes_[slot];
    });
  }
}

// A counting sort of the leaders by falling size, in row order. Other points count as size 0, which spares a branch.
void PieceGroups::number(uint32_t min_size, spatial::GroupColumns result) const {
  const RowOrder& order = partition_.order;
  std::vector<std::vector<uint32_t>> next(order.chunks(), std::vector<uint32_t>(kLargeGroup + 1));
  std::vector<std::vector<uint32_t>> large_by_chunk(order.chunks());
  order.each_row(context_, first_slots_, [&](size_t chunk) {
    return [&large = large_by_chunk[chunk], counts = next[chunk].data(), sizes = sizes_.data()](size_t, uint32_t slot) {
      ++counts[smaller(sizes[slot], kLargeGroup)];
      if (sizes[slot] >= kLargeGroup) large.push_back(slot);
    };
  });
  std::vector<uint32_t> large;
  for (const std::vector<uint32_t>& part : large_by_chunk) large.insert(large.end(), part.begin(), part.end());
  std::stable_sort(large.begin(), large.end(), [&](uint32_t a, uint32_t b) { return sizes_[a] > sizes_[b]; });
  auto number = static_cast<uint32_t>(large.size() + 1);
  for (uint32_t size = kLargeGroup - 1; size > 0; --size) {
    for (std::vector<uint32_t>& counts : next) number += std::exchange(counts[size], number);
  }

  const HostArray<Label> label_array(sizes_.size());
  Label* labels = label_array.data();
  order.each_row(context_, first_slots_, [&](size_t chunk) {
    return [labels, numbers = next[chunk].data(), sizes = sizes_.data()](size_t, uint32_t slot) {
      labels[slot] = {numbers[smaller(sizes[slot], kLargeGroup)]++, sizes[slot]};
    };
  });
  for (uint32_t place = 0; place < large.size(); ++place) labels[large[place]].number = place + 1;
  parallel_for(context_, absorbed_.size(), size_t{1} << 12, [&](size_t begin, size_t end, int) {
    for (size_t at = begin; at < end; ++at) labels[absorbed_[at]] = labels[find_root(leaders_.data(), absorbed_[at])];
  });

  order.each_row(context_, first_slots_, [&](size_t) {
    return [=, leaders = leaders_.data(), last = sizes_.size() - 1](size_t row, uint32_t slot) {
      __builtin_prefetch(&labels[leaders[smaller<size_t>(slot + size_t{4}, last)]]);
      const Label label = labels[leaders[slot]];
      result.size[row] = static_cast<int32_t>(label.size);
      result.group[row] = label.size < min_size ? kMissingInteger : static_cast<int32_t>(label.number);
    };
  });
}

}  // namespace zf::pieces
