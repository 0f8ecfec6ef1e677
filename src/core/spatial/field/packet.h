// Up to 32 queries, one for each lane, and the sums of what acts on them: a leaf's charges pair by pair, a node's
// moments, or a local expansion. Sums hold the potential and its gradient.
#pragma once

#include "base/atomic.h"
#include "spatial/field/sources.h"
#include "spatial/field/walk.h"

namespace zf::field {

constexpr int kSums = 4;

struct Queries {
  const Charge<double>* points;
  bool are_sources;  // Then a query's position is that of its own charge, which it skips.
  // In float, an offset within a leaf is right to about 3e-8 of the radius. That blurs pairs which are closer than this
  // share of it by more than the tolerance allows, so they are summed in double.
  double blurred_share;
};

// The sums over one leaf, and the least softened square among its pairs.
template <class Pack>
struct Tile {
  Pack sums[kSums];
  Pack nearest;

  template <class Real>
  ZF_HD void add(const Pack* place, const Charge<Real>& source, const Pack& charge, const Pack& softening_square) {
    const Pack offset[3] = {Pack(source.place[0]) - place[0], Pack(source.place[1]) - place[1],
                            Pack(source.place[2]) - place[2]};
    const Pack square = softened_square(offset, softening_square);
    const Pack inverse = inverse_root<Real>(square);
    const Pack potential = charge * inverse;
    const Pack pull = potential * (inverse * inverse);
    nearest = least(nearest, square);
    sums[0] = sums[0] + potential;
    sums[1] = fused(pull, offset[0], sums[1]);
    sums[2] = fused(pull, offset[1], sums[2]);
    sums[3] = fused(pull, offset[2], sums[3]);
  }
};

template <class Real, class Lanes>
class Packet {
 public:
  using Pack = typename Lanes::template Pack<Real>;

  // position_of(lane) is the position of each lane's query. Spare lanes repeat one.
  template <class PositionOf>
  ZF_HD Packet(const Sources<Real>& sources, const Queries& queries, Scratch& scratch, PositionOf position_of)
      : sources_(sources),
        scratch_(scratch),
        softening_square_(static_cast<Real>(sources.softening_square)),
        blurred_share_(static_cast<Real>(queries.blurred_share)) {
    Lanes::each([&](uint32_t lane) {
      const uint32_t position = position_of(lane);
      own_[lane] = queries.are_sources ? position : spatial::kNoRow;
      for (int axis = 0; axis < 3; ++axis) place_[axis][lane] = queries.points[position].place[axis];
      for (auto& sum : exact_) sum[lane] = 0;
    });
    for (Pack& sum : sums_) sum = Pack(Real(0));
  }

  // Returns the gross square: that of the field which the leaf adds, plus about that of its nearest charge alone, which
  // the others may have cancelled.
  ZF_HD Pack add_pairs(const Ball& leaf) {
    const Real blur = kIsSingle<Real> ? blurred_share_ * static_cast<Real>(leaf.radius) : 0;
    const Tile<Pack> tile = sum_tile(leaf);
    const Real limit = larger(blur * blur, Real{Precision<Real>::kLeastSquare});
    const auto nearest = Lanes::unpack(tile.nearest);
    const auto is_blurred = [&](uint32_t lane) { return nearest[lane] < limit; };
    const bool is_any_blurred = Lanes::any(is_blurred);
    if (is_any_blurred) {
      Lanes::each([&](uint32_t lane) {
        if (is_blurred(lane)) add_exact_pairs(lane, leaf.begin, leaf.size);
      });
    }
    Pack kept[kSums] = {tile.sums[0], tile.sums[1], tile.sums[2], tile.sums[3]};
    ZF_UNROLL
    for (int which = 0; which < kSums; ++which) {
      if (is_any_blurred) {
        const auto rough = Lanes::unpack(kept[which]);
        kept[which] = Lanes::template pack<Real>([&](uint32_t lane) { return is_blurred(lane) ? 0 : rough[lane]; });
      }
      sums_[which] = sums_[which] + kept[which];
    }
    const Pack inverse = inverse_root<Real>(tile.nearest + Pack(limit));
    const Pack single = Pack(static_cast<Real>(leaf.strength) / static_cast<Real>(leaf.size)) * inverse * inverse;
    return softened_square(kept + 1, single * single);
  }

  ZF_HD void add_moments(uint32_t node) {
    const Ball& source = sources_.balls[node];
    Sighting<Pack> seen{{}, Pack(static_cast<Real>(source.radius)), Pack(Real(0))};
    for (int axis = 0; axis < 3; ++axis) seen.offset[axis] = offset_from(source.centre[axis], axis);
    Pack moments[Moments<Real>::kTerms];
    ZF_UNROLL
    for (int term = 0; term < Moments<Real>::kTerms; ++term) moments[term] = Pack(sources_.moments[node].terms[term]);
    add_to_local<1>(seen, softening_square_, moments, sums_);
  }

  ZF_HD void add_local(const Local<Real>& local, const Ball& target) {
    const Pack inverse(static_cast<Real>(inverse_or_zero(target.radius)));
    Pack y[3];
    for (int axis = 0; axis < 3; ++axis) y[axis] = offset_from(target.centre[axis], axis) * inverse;
    evaluate_local(local, static_cast<Real>(target.radius), y, sums_);
  }

  // With softening, a leaf can be small enough to expand even for its own points. Each has then got the potential of
  // its own charge, though no field.
  ZF_HD void remove_own_charges() {
    const double inverse = inverse_root<double>(sources_.softening_square);
    Lanes::each([&](uint32_t lane) { exact_[0][lane] -= sources_.points[own_[lane]].charge * inverse; });
  }

  // Calls write(which, lane, sum) for each sum of the first `count` lanes.
  template <class Write>
  ZF_HD void deliver(uint32_t count, Write write) const {
    ZF_UNROLL
    for (int which = 0; which < kSums; ++which) {
      const auto sum = Lanes::unpack(sums_[which]);
      Lanes::each_of(low_bits(count),
                     [&](uint32_t lane, uint32_t) { write(which, lane, exact_[which][lane] + sum[lane]); });
    }
  }

 private:
  ZF_HD Tile<Pack> sum_tile(const Ball& leaf) const {
    const uint32_t begin = leaf.begin;
    const uint32_t size = leaf.size;
    const Charge<Real>* charges = Lanes::stage(sources_.tiles + begin, size, scratch_);
    Pack place[3];
    for (int axis = 0; axis < 3; ++axis) place[axis] = offset_from(kIsSingle<Real> ? leaf.centre[axis] : 0, axis);
    const Pack one(Real(1));
    const Pack softening_square(softening_square_);
    Tile<Pack> tile{{}, one};
    if (Lanes::any([&](uint32_t lane) { return own_[lane] - begin < size; })) {
      // A lane's own charge counts as one of 0, far away.
      Pack ahead = Lanes::template pack<Real>([&](uint32_t lane) { return Real(smaller(own_[lane] - begin, size)); });
      ZF_UNROLL_PAIRS
      for (uint32_t at = 0; at < size; ++at, ahead = ahead - one) {
        const Pack is_other = least(ahead * ahead, one);
        const Charge<Real> source = charges[at];
        tile.add(place, source, Pack(source.charge) * is_other, softening_square + (one - is_other));
      }
    } else {
      ZF_UNROLL_PAIRS
      for (uint32_t at = 0; at < size; ++at) {
        const Charge<Real> source = charges[at];
        tile.add(place, source, Pack(source.charge), softening_square);
      }
    }
    return tile;
  }

  ZF_HD Pack offset_from(double origin, int axis) const {
    return Lanes::template pack<Real>([&](uint32_t lane) { return static_cast<Real>(place_[axis][lane] - origin); });
  }

  // A pair whose square vanishes makes the sums infinite.
  ZF_HD void add_exact_pairs(uint32_t lane, uint32_t begin, uint32_t size) {
    for (uint32_t at = begin; at < begin + size; ++at) {
      if (at == own_[lane]) continue;
      const Charge<double> source = sources_.points[at];
      double offset[3];
      for (int axis = 0; axis < 3; ++axis) offset[axis] = source.place[axis] - place_[axis][lane];
      const double square = softened_square(offset, sources_.softening_square);
      const double inverse = square < 0x1p-1000 ? kInfinity : inverse_root<double>(square);
      const double potential = source.charge * inverse;
      exact_[0][lane] += potential;
      for (int axis = 0; axis < 3; ++axis) exact_[1 + axis][lane] += potential * inverse * (offset[axis] * inverse);
    }
  }

  const Sources<Real>& sources_;
  Scratch& scratch_;
  Real softening_square_;
  Real blurred_share_;
  typename Lanes::template Own<uint32_t> own_;
  typename Lanes::template Own<double> place_[3];
  typename Lanes::template Own<double> exact_[kSums];
  Pack sums_[kSums];
};

}  // namespace zf::field
