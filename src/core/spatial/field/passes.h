// The steps of the fast multipole method that take nearly all its time. Each is a pass over some items, such as the
// targets of a tier. A backend calls pass.run<Lanes>(item, scratch) for every item, in any order.
#pragma once

#include "spatial/field/packet.h"

namespace zf::field {

// The targets of one tier, and the sources that the tier above has left to them.
template <class Real>
struct Tier {
  Sources<Real> sources;
  Rule<Real> rule;
  const Ball* balls;  // Of the queries' tree.
  const Target* targets;
  const Charge<double>* queries;  // Null above the leaves.
  const uint64_t* list_begin;     // By parent.
  const uint32_t* lists;

  template <class Lanes, class Visit>
  ZF_HD void walk(uint32_t item, Scratch& scratch, Visit visit) const {
    const Target target = targets[item];
    const Ball& ball = balls[target.node];
    const Judge<Real> judge{rule,
                            static_cast<Real>(sources.softening_square),
                            {ball.centre[0], ball.centre[1], ball.centre[2]},
                            static_cast<Real>(ball.radius),
                            queries == nullptr ? nullptr : queries + ball.begin,
                            ball.size};
    const uint64_t begin = list_begin[target.parent];
    walk_sources<Lanes>(sources.balls, lists + begin, list_begin[target.parent + 1] - begin, scratch, judge, visit);
  }
};

// Makes each target's local expansion of its far sources, one source to a lane, and counts the near ones.
template <class Real>
struct FarPass {
  static constexpr int kTerms = Local<Real>::kTerms;

  Tier<Real> tier;
  Local<Real>* locals;
  uint64_t* near_counts;

  template <class Lanes>
  ZF_HD void run(uint32_t item, Scratch& scratch) const {
    using Pack = typename Lanes::template Pack<Real>;
    const Ball& target = tier.balls[tier.targets[item].node];
    Pack local[kTerms];
    ZF_UNROLL
    for (Pack& term : local) term = Pack(Real(0));
    uint32_t queued = 0;
    uint32_t near_count = 0;
    tier.template walk<Lanes>(item, scratch, [&](uint32_t far_lanes, uint32_t near_lanes, bool is_last) {
      near_count += count_bits(near_lanes);
      Lanes::each_of(far_lanes,
                     [&](uint32_t lane, uint32_t place) { scratch.queue[queued + place] = scratch.batch[lane]; });
      queued += count_bits(far_lanes);
      Lanes::sync();
      while (queued >= (is_last ? 1 : kLanes)) {
        const uint32_t count = smaller(queued, uint32_t{kLanes});
        queued -= count;
        add_sources<Lanes>(target, scratch.queue + queued, count, local);
      }
    });
    ZF_UNROLL
    for (int term = 0; term < kTerms; ++term) {
      const Real total = Lanes::total(local[term]);
      Lanes::each_of(1, [&](uint32_t, uint32_t) { locals[item].terms[term] = total; });
    }
    Lanes::each_of(1, [&](uint32_t, uint32_t) { near_counts[item] = near_count; });
  }

  // Spare lanes take the first source's place, and the moments of no charge.
  template <class Lanes, class Pack>
  ZF_HD void add_sources(const Ball& target, const uint32_t* nodes, uint32_t count, Pack* local) const {
    const Sources<Real>& sources = tier.sources;
    const auto ball_of = [&](uint32_t lane) -> const Ball& { return sources.balls[nodes[lane < count ? lane : 0]]; };
    Sighting<Pack> seen;
    for (int axis = 0; axis < 3; ++axis) {
      seen.offset[axis] = Lanes::template pack<Real>(
          [&](uint32_t lane) { return static_cast<Real>(target.centre[axis] - ball_of(lane).centre[axis]); });
    }
    seen.source_radius = Lanes::template pack<Real>([&](uint32_t lane) { return Real(ball_of(lane).radius); });
    seen.target_radius = Pack(static_cast<Real>(target.radius));
    Pack moments[Moments<Real>::kTerms];
    Lanes::read_terms([&](uint32_t lane) { return lane < count ? sources.moments + nodes[lane] : sources.no_moments; },
                      moments);
    add_to_local<Local<Real>::kDegree>(seen, static_cast<Real>(sources.softening_square), moments, local);
  }
};

// Lists the near sources that a FarPass has counted.
template <class Real>
struct ListPass {
  Tier<Real> tier;
  const uint64_t* list_begin;
  uint32_t* lists;

  template <class Lanes>
  ZF_HD void run(uint32_t item, Scratch& scratch) const {
    uint32_t* next = lists + list_begin[item];
    tier.template walk<Lanes>(item, scratch, [&](uint32_t, uint32_t near_lanes, bool) {
      Lanes::each_of(near_lanes, [&](uint32_t lane, uint32_t place) { next[place] = scratch.batch[lane]; });
      next += count_bits(near_lanes);
    });
  }
};

// The potential and its gradient by row, in the backend's memory.
struct Results {
  double* sums[kSums];
  const uint32_t* rows;
  uint32_t* is_singular;  // Once this is set the passes stop, since copies of one point would take quadratic time.

  ZF_HD void write(int which, uint32_t position, double value) const {
    sums[which][rows[position]] = value;
    if (!(fabs(value) < kInfinity)) atomic_write(is_singular, 1U);
  }
};

// Finishes the queries of each leaf: its near sources, and its local expansion.
template <class Real>
struct NearPass {
  Tier<Real> tier;
  Queries queries;
  const Local<Real>* locals;
  Results results;

  template <class Lanes>
  ZF_HD void run(uint32_t item, Scratch& scratch) const {
    if (Lanes::any([&](uint32_t lane) { return lane == 0 && atomic_read(results.is_singular) != 0; })) return;
    const uint32_t own_node = tier.targets[item].node;
    const Ball& leaf = tier.balls[own_node];
    Packet<Real, Lanes> packet(tier.sources, queries, scratch,
                               [&](uint32_t lane) { return leaf.begin + smaller(lane, leaf.size - 1); });
    bool has_met_itself = false;
    tier.template walk<Lanes>(item, scratch, [&](uint32_t, uint32_t near_lanes, bool) {
      for (; near_lanes != 0; near_lanes &= near_lanes - 1) {
        const uint32_t node = scratch.batch[lowest_bit(near_lanes)];
        has_met_itself |= node == own_node;
        if (tier.sources.balls[node].is_leaf()) {
          packet.add_pairs(tier.sources.balls[node]);
        } else {
          packet.add_moments(node);
        }
      }
    });
    packet.add_local(locals[item], leaf);
    if (queries.are_sources && !has_met_itself) packet.remove_own_charges();
    packet.deliver(leaf.size,
                   [&](int which, uint32_t lane, double sum) { results.write(which, leaf.begin + lane, sum); });
  }
};

// Sums every pair for some queries. An item is one packet of them and one slice of the sources' leaves.
template <class Real>
struct DirectPass {
  static constexpr uint32_t kSliceLeaves = 128;
  // After the sums comes that of the leaves' gross squares, which shows how much has cancelled.
  static constexpr int kValues = kSums + 1;

  Sources<Real> sources;
  const Target* leaves;
  uint32_t leaf_count;
  Queries queries;
  const uint32_t* positions;
  uint32_t count;
  double* parts;  // By slice, value and query.

  ZF_HD uint32_t slices() const { return divide_up(leaf_count, kSliceLeaves); }
  ZF_HD uint32_t packets() const { return divide_up(count, kLanes); }

  template <class Lanes>
  ZF_HD void run(uint32_t item, Scratch& scratch) const {
    const uint32_t first = item % packets() * kLanes;
    const uint32_t slice = item / packets();
    Packet<Real, Lanes> packet(sources, queries, scratch,
                               [&](uint32_t lane) { return positions[smaller(first + lane, count - 1)]; });
    typename Lanes::template Pack<Real> squares(Real(0));
    for (uint32_t leaf = slice * kSliceLeaves; leaf < smaller((slice + 1) * kSliceLeaves, leaf_count); ++leaf)
      squares = squares + packet.add_pairs(sources.balls[leaves[leaf].node]);
    const auto write = [&](int which, uint32_t lane, double sum) {
      parts[(size_t{slice} * kValues + which) * count + first + lane] = sum;
    };
    packet.deliver(count - first, write);
    const auto gross = Lanes::unpack(squares);
    Lanes::each_of(low_bits(count - first), [&](uint32_t lane, uint32_t) { write(kSums, lane, gross[lane]); });
  }
};

}  // namespace zf::field
