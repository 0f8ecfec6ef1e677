// A target's walk down the tree of sources, which sorts them into those that are far enough to expand and the rest.
//
// 32 lanes do this together: a warp, or one CPU thread that plays all of them. The order in which they meet the sources
// is the order of every sum, so both backends run this very code. A backend's `Lanes` has:
//
//   Pack<Real>, Own<T>      a number for each lane to compute with; any value for each lane, indexed by lane
//   each(body)              calls body(lane) for every lane
//   each_of(mask, body)     calls body(lane, place) for the lanes of a mask, with the number of those below
//   where(test), any(test)  the mask of the lanes for which test(lane) holds; whether there are any
//   pack<Real>(make)        the Pack of make(lane)
//   unpack(pack)            its numbers as an Own
//   read_terms(of, packs)   fills an array of packs with the terms of the expansion at of(lane)
//   total(pack)             the sum of the lanes' numbers: lane i adds lane i + 16, then i + 8, and so on
//   stage(charges, count, scratch)  those charges where all lanes read them soonest, until the next call
//   sync()                  makes what each lane has written visible to the others
#pragma once

#include "spatial/field/arithmetic.h"
#include "spatial/field/tree.h"

namespace zf::field {

constexpr uint32_t kLanes = kLeafSize;

// Says whether an expansion is accurate enough. Its error is about the source's field times a power of the angle that
// both nodes subtend, so a source that adds little to the field may come nearer. accuracy.h chooses the numbers.
template <class Real>
struct Rule {
  // No wider angle is accepted, since a series converges only below 1. A narrower one always is, which bounds the work.
  static constexpr Real kWidest = Real(0.97);
  static constexpr Real kNarrowest = Real(0.08);
  // No source counts as less than this share of the typical field, so that weak fields keep some digits too.
  static constexpr Real kLightest = Real(7e-4);

  Real per_field;     // 1 over the typical field.
  Real heaviest;      // No source counts as more than so many typical fields: strong fields may have larger errors.
  Real error_square;  // The error allowed to one expansion, as a share of the typical field.

  // `square` is the softened distance of the centres.
  ZF_HD bool accepts(Real square, Real target_radius, Real source_radius, Real strength) const {
    const Real inverse = 1 / square;
    const Real reach = target_radius + source_radius;
    // Few pairs of points lie at the far ends of both nodes, so the radii add as independent errors do.
    const Real angle_square = (target_radius * target_radius + source_radius * source_radius) * inverse;
    // As the angle nears 1, the terms that are left out no longer fall quickly, and so weigh more.
    const Real gap = 1 - angle_square * angle_square;
    const Real weight = larger(smaller(strength * inverse * per_field / (gap * gap), heaviest), Real{kLightest});
    Real error = weight * weight;
    ZF_UNROLL
    for (int power = 0; power < Precision<Real>::kOrder; ++power) error *= angle_square;
    return square > Precision<Real>::kLeastSquare && reach * reach < kWidest * kWidest * square &&
           (error <= error_square || angle_square < kNarrowest * kNarrowest);
  }
};

enum class Verdict : uint8_t {
  kNone,
  kOpen,  // Its children are judged in its place.
  kFar,   // It joins the target's local expansion.
  kNear,  // It is left to the target's children; or for a leaf, to its points one by one.
};

// The lanes' working memory.
struct Scratch {
  static constexpr uint32_t kRoom = 384;

  uint32_t stack[kRoom + kMaxDepth + kLanes];
  uint32_t batch[kLanes];
  uint32_t queue[2 * kLanes];
  Charge<double> staged[kLanes];
};

// Calls visit(far, near, is_last) for each batch of sources, with masks of the entries of scratch.batch that have those
// verdicts.
template <class Lanes, class Judge, class Visit>
ZF_HD void walk_sources(const Ball* balls, const uint32_t* start, size_t start_count, Scratch& scratch, Judge judge,
                        Visit visit) {
  for (uint32_t height = 0; height > 0 || start_count > 0;) {
    // Taking one node at a time, as a nearly full stack does, adds at most one for each level of the tree.
    const uint32_t popped = height + kLanes > Scratch::kRoom ? 1 : smaller(height, uint32_t{kLanes});
    const auto fresh = static_cast<uint32_t>(height < kLanes ? smaller<size_t>(start_count, kLanes - popped) : 0);
    height -= popped;
    typename Lanes::template Own<Verdict> verdicts;
    Lanes::each([&](uint32_t lane) {
      verdicts[lane] = Verdict::kNone;
      if (lane >= popped + fresh) return;
      const uint32_t node = lane < popped ? scratch.stack[height + lane] : start[lane - popped];
      scratch.batch[lane] = node;
      verdicts[lane] = judge(balls[node]);
    });
    start += fresh;
    start_count -= fresh;
    const auto lanes_with = [&](Verdict verdict) {
      return Lanes::where([&](uint32_t lane) { return verdicts[lane] == verdict; });
    };
    const uint32_t opened = lanes_with(Verdict::kOpen);
    Lanes::sync();
    Lanes::each_of(opened, [&](uint32_t lane, uint32_t place) {
      const uint32_t child = balls[scratch.batch[lane]].first_child;
      scratch.stack[height + 2 * place] = child;
      scratch.stack[height + 2 * place + 1] = child + 1;
    });
    height += 2 * count_bits(opened);
    visit(lanes_with(Verdict::kFar), lanes_with(Verdict::kNear), height == 0 && start_count == 0);
    Lanes::sync();
  }
}

// Judges sources for one target.
template <class Real>
struct Judge {
  Rule<Real> rule;
  Real softening_square;
  double centre[3];
  Real radius;
  const Charge<double>* queries;  // The target's points if it is a leaf of the lowest tier, and otherwise null.
  uint32_t query_count;

  ZF_HD Verdict operator()(const Ball& source) const {
    const auto source_radius = static_cast<Real>(source.radius);
    const auto strength = static_cast<Real>(source.strength);
    if (rule.accepts(square_to(centre, source), radius, source_radius, strength)) return Verdict::kFar;
    if (source.is_leaf()) return Verdict::kNear;
    if (source_radius > radius / 2) return Verdict::kOpen;
    if (queries == nullptr) return Verdict::kNear;
    // A wide leaf beside a dense clump would meet every point of it. So its queries take the clump's moments singly.
    Real nearest = square_to(queries[0].place, source);
    for (uint32_t at = 1; at < query_count; ++at) nearest = smaller(nearest, square_to(queries[at].place, source));
    return rule.accepts(nearest, 0, source_radius, strength) ? Verdict::kNear : Verdict::kOpen;
  }

  ZF_HD Real square_to(const double* place, const Ball& source) const {
    Real offset[3];
    for (int axis = 0; axis < 3; ++axis) offset[axis] = static_cast<Real>(place[axis] - source.centre[axis]);
    return softened_square(offset, softening_square);
  }
};

}  // namespace zf::field
