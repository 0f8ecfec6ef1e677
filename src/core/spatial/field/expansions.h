// Cartesian Taylor expansions of the softened potential 1 / sqrt(r^2 + softening^2).
//
// The softened potential itself is expanded, so nodes no larger than the softening are as accurate as any others.
// Lengths in an expansion are in units of its node's radius, which keeps every term within the range of a float.
//
// - A node's moments are M[n] = the sum over its charges of q (-y)^n / n!, where y is a charge's offset from the
//   node's centre.
// - A local expansion gives the potential L[0] + radius * (the sum over k > 0 of L[k] y^k / k!) at the offset y.
//
// Here n and k are three powers, one for each axis. An expansion of order p has the terms whose degrees in the source's
// offset and the query's add up to at most p. Moments of degree p add nothing to the field, and are left out.
#pragma once

#include "spatial/field/arithmetic.h"

namespace zf::field {

ZF_HD constexpr int terms_up_to(int degree) { return (degree + 1) * (degree + 2) * (degree + 3) / 6; }

// The powers of one term. Terms are stored by degree, then by falling power of x, then of y.
struct Term {
  int power[3];

  ZF_HD int degree() const { return power[0] + power[1] + power[2]; }
  ZF_HD int index() const {
    const int rest = power[1] + power[2];
    return terms_up_to(degree() - 1) + rest * (rest + 1) / 2 + power[2];
  }
  ZF_HD Term raised(int axis, int by) const {
    return {{power[0] + (axis == 0 ? by : 0), power[1] + (axis == 1 ? by : 0), power[2] + (axis == 2 ? by : 0)}};
  }
  ZF_HD int first_axis() const { return power[0] > 0 ? 0 : power[1] > 0 ? 1 : 2; }
};

// Calls body(term, index) for the terms of one degree.
template <class Body>
ZF_HD void each_term(int degree, Body body) {
  int index = terms_up_to(degree - 1);
  ZF_UNROLL
  for (int rest = 0; rest <= degree; ++rest) {
    ZF_UNROLL
    for (int z = 0; z <= rest; ++z) body(Term{{degree - rest, rest - z, z}}, index++);
  }
}

template <class Real>
struct alignas(16) Moments {
  static constexpr int kDegree = Precision<Real>::kOrder - 1;
  static constexpr int kTerms = terms_up_to(kDegree);
  Real terms[kTerms];
};

template <class Real>
struct alignas(16) Local {
  static constexpr int kDegree = Precision<Real>::kOrder;
  static constexpr int kTerms = terms_up_to(kDegree);
  Real terms[kTerms];
};

// products[n] = first * y^n / n!, up to a degree.
template <int Degree, class Real, class Pack>
ZF_HD void find_products(const Pack& first, const Pack* y, Pack* products) {
  products[0] = first;
  ZF_UNROLL
  for (int degree = 1; degree <= Degree; ++degree) {
    each_term(degree, [&](Term term, int index) {
      const int axis = term.first_axis();
      products[index] = products[term.raised(axis, -1).index()] * (y[axis] * Pack(Real(1) / Real(term.power[axis])));
    });
  }
}

// Moves an expansion to another centre, one axis at a time. Each term takes in those of lower powers if Direction is
// -1, as moments do, and those of higher powers if it is 1, as a local expansion does.
template <int Degree, int Direction, class Real>
ZF_HD void shift_terms(const Real* shift, Real* terms) {
  ZF_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    ZF_UNROLL
    for (int turn = 0; turn < Degree; ++turn) {
      // In this order a term is changed only after all that take it in.
      const int degree = Direction < 0 ? Degree - turn : turn;
      each_term(degree, [&](Term term, int index) {
        Real weight = 1;
        ZF_UNROLL
        for (int step = 1; step <= (Direction < 0 ? term.power[axis] : Degree - degree); ++step) {
          weight *= shift[axis] * (Real(1) / Real(step));
          terms[index] = fused(weight, terms[term.raised(axis, Direction * step).index()], terms[index]);
        }
      });
    }
  }
}

// Multiplies the terms of each degree above `lowest` by one more power of `ratio`.
template <int Degree, class Pack>
ZF_HD void change_unit(const Pack& ratio, int lowest, Pack* terms) {
  Pack factor = ratio;
  ZF_UNROLL
  for (int degree = lowest + 1; degree <= Degree; ++degree) {
    each_term(degree, [&](Term, int index) { terms[index] = terms[index] * factor; });
    factor = factor * ratio;
  }
}

// The derivatives of the potential f at an offset whose softened length is 1. Each follows from lower ones, by
// differentiating (r^2 + softening^2) df/dx = -x f.
template <int Degree, class Real, class Pack>
ZF_HD void find_derivatives(const Pack* offset, Pack* derivatives) {
  derivatives[0] = Pack(Real(1));
  ZF_UNROLL
  for (int degree = 1; degree <= Degree; ++degree) {
    each_term(degree, [&](Term term, int index) {
      Pack sum = Pack(Real(0));
      ZF_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const int power = term.power[axis];
        if (power == 0) continue;
        const bool is_first = axis == term.first_axis();
        const int weight = is_first ? power - 1 : power;
        const Pack step = offset[axis] * Pack(Real(-power - weight));
        const Pack& lower = derivatives[term.raised(axis, -1).index()];
        sum = is_first ? step * lower : fused(step, lower, sum);
        if (power > 1) sum = fused(Pack(Real(weight * (1 - power))), derivatives[term.raised(axis, -2).index()], sum);
      }
      derivatives[index] = sum;
    });
  }
}

// A source node as a target sees it. A single query is a target of radius 0.
template <class Pack>
struct Sighting {
  Pack offset[3];  // From the source's centre to the target's.
  Pack source_radius;
  Pack target_radius;
};

// Adds a source to a local expansion of degree LocalDegree. `moments` is used up.
template <int LocalDegree, class Real, class Pack>
ZF_HD void add_to_local(const Sighting<Pack>& seen, Real softening_square, Pack* moments, Pack* local) {
  constexpr int kOrder = Precision<Real>::kOrder;
  const Pack inverse = inverse_root<Real>(softened_square(seen.offset, Pack(softening_square)));
  const Pack direction[3] = {seen.offset[0] * inverse, seen.offset[1] * inverse, seen.offset[2] * inverse};
  Pack derivatives[terms_up_to(kOrder)];
  find_derivatives<kOrder, Real>(direction, derivatives);
  change_unit<kOrder - 1>(seen.source_radius * inverse, 0, moments);

  Pack factor = inverse;
  ZF_UNROLL
  for (int degree = 0; degree <= LocalDegree; ++degree) {
    if (degree > 0) factor = factor * (degree == 1 ? inverse : seen.target_radius * inverse);
    each_term(degree, [&](Term k, int index) {
      Pack sum = moments[0] * derivatives[index];
      ZF_UNROLL
      for (int inner = 1; inner <= kOrder - larger(degree, 1); ++inner) {
        each_term(inner, [&](Term n, int moment) {
          const Term both{{k.power[0] + n.power[0], k.power[1] + n.power[1], k.power[2] + n.power[2]}};
          sum = fused(moments[moment], derivatives[both.index()], sum);
        });
      }
      local[index] = fused(sum, factor, local[index]);
    });
  }
}

// Adds the potential that a local expansion gives at the offset y, and its gradient, to four sums.
template <class Real, class Pack>
ZF_HD void evaluate_local(const Local<Real>& local, Real radius, const Pack* y, Pack* sums) {
  constexpr int kDegree = Local<Real>::kDegree;
  Pack products[terms_up_to(kDegree)];
  find_products<kDegree, Real>(Pack(Real(1)), y, products);
  Pack rise = Pack(Real(0));
  ZF_UNROLL
  for (int degree = kDegree; degree >= 0; --degree) {
    each_term(degree, [&](Term term, int index) {
      if (degree > 0) rise = fused(Pack(local.terms[index]), products[index], rise);
      if (degree == kDegree) return;
      ZF_UNROLL
      for (int axis = 0; axis < 3; ++axis)
        sums[1 + axis] = fused(Pack(local.terms[term.raised(axis, 1).index()]), products[index], sums[1 + axis]);
    });
  }
  sums[0] = sums[0] + fused(rise, Pack(radius), Pack(local.terms[0]));
}

}  // namespace zf::field
