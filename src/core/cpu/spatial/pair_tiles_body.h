// The kernels of pair_tiles.h for one instruction set. pair_tiles.cpp includes this once for each, as tiles.cpp does.
//
// The pairs in reach are listed, then turned into steps of the tables, and then counted. In three loops, no branch
// depends on a pair but the rare one for a doubt.

constexpr uint32_t kWidth = sizeof(Floats) / sizeof(float);

// Squares at first, and then steps.
struct Listed {
  LanePairs first;
  LanePairs second;
  LanePairs pairs;
};

template <class Vector, class T>
ZF_TARGET inline Vector load(const T* values) {
  Vector vector;
  memcpy(&vector, values, sizeof(vector));
  return vector;
}

template <class Vector, class T>
ZF_TARGET inline void store(Vector vector, T* values) {
  memcpy(values, &vector, sizeof(vector));
}

ZF_TARGET inline Floats all(float value) { return value - Floats{}; }
ZF_TARGET inline Floats least(Floats a, Floats b) { return a < b ? a : b; }
ZF_TARGET inline Floats dot(const Floats* a, const Floats* b) {
  return multiply_add(a[2], b[2], multiply_add(a[1], b[1], a[0] * b[0]));
}

// As Vantage::offset().
ZF_TARGET inline void lay_out(const PairSearch& search, const Vantage& vantage, const spatial::TreeView& tree,
                              const spatial::Node& range, spatial::SplitWeights weights, RoughLeaf& leaf) {
  using Doubles = double __attribute__((vector_size(sizeof(Floats))));
  using Halves = float __attribute__((vector_size(sizeof(Floats) / 2)));
  for (int axis = 0; axis < 3; ++axis) {
    const double* values = tree.coordinates + Vantage::axis_of(search.bins, axis) * tree.stride + range.begin;
    const double centre = vantage.centre[axis];
    const double period = vantage.periods[axis];
    const double scale = Vantage::is_spare(search.bins, axis) ? 0 : search.sieve.scale;
#pragma GCC unroll 8
    for (uint32_t lane = 0; lane < kLeafSize; lane += kWidth / 2) {
      Doubles length = load<Doubles>(values + lane) - centre;
      if (period != kInfinity) {
        length = length > period / 2 ? length - period : length < -period / 2 ? length + period : length;
      }
      store(__builtin_convertvector(length * scale, Halves), leaf.at[axis] + lane);
    }
  }
  leaf.lanes = low_bits(range.size());
  if (!search.is_weighted()) return;
  leaf.digits = weights.digits + range.begin;
  leaf.bands = weights.bands + range.begin;
  leaf.has_one_band = memcmp(leaf.bands, leaf.bands + 1, range.size() - 1) == 0;
}

// The loop is compiled for each of these, and for each binning.
enum class View : uint8_t { kOpen, kWraps, kMidpoint };

template <SecondBinning Binning, View Way>
ZF_TARGET inline uint32_t list_pairs(const PairSieve& sieve, const Vantage& vantage, const RoughLeaf& queries,
                                     uint32_t asking, const RoughLeaf& points, Listed& listed) {
  const Floats most_square = all(sieve.most_square);
  const Floats most_first = all(sieve.most_first);
  const Floats most_depth = all(sieve.most_depth);
  size_t count = 0;
  for (; asking != 0; asking &= asking - 1) {
    const int query = lowest_bit(asking);
    const uint32_t lanes = &points == &queries ? points.lanes & ~1U << query : points.lanes;
    const Floats own[3] = {all(queries.at[0][query]), all(queries.at[1][query]), all(queries.at[2][query])};
    const Words first_pair = Words{} + query * static_cast<int32_t>(kLeafSize);
#pragma GCC unroll 4
    for (int32_t lane = 0; lane < static_cast<int32_t>(kLeafSize); lane += kWidth) {
      Floats apart[3];
      Floats line[3];
#pragma GCC unroll 3
      for (int axis = 0; axis < 3; ++axis) {
        const auto point = load<Floats>(points.at[axis] + lane);
        apart[axis] = point - own[axis];
        line[axis] = point + (own[axis] + vantage.observer[axis]);
        if constexpr (Way == View::kWraps) {
          const auto direct = reinterpret_cast<Floats>(reinterpret_cast<Words>(apart[axis]) & 0x7FFFFFFF);
          apart[axis] = least(vantage.rough_periods[axis] - direct, direct);
        }
      }
      Floats across = multiply_add(apart[1], apart[1], apart[0] * apart[0]);
      Floats depth = apart[2] * apart[2];
      const Floats square = multiply_add(apart[2], apart[2], across);
      Words is_near = square <= most_square;
      if constexpr (Way == View::kMidpoint) {
        const Floats along = dot(apart, line);
        const Floats share = along / dot(line, line);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; ++axis) apart[axis] = multiply_add(-share, line[axis], apart[axis]);
        across = dot(apart, apart);
        depth = share * along;
      }
      if constexpr (Binning == SecondBinning::kDepth) {
        const Words is_in_bins = (across <= most_first) & (depth <= most_depth);
        is_near = Way == View::kMidpoint ? is_near & is_in_bins : is_in_bins;
      }
      const uint32_t near = mask_of(is_near) & lanes >> lane;
      const Words chosen = lanes_of(near);
      store(pick(Binning == SecondBinning::kDepth ? across : square, chosen), listed.first + count);
      if constexpr (Binning != SecondBinning::kNone) store(pick(depth, chosen), listed.second + count);
      store(chosen + (first_pair + lane), listed.pairs + count);
      count += count_bits(near);
    }
  }
  return count;
}

template <SecondBinning Binning>
ZF_TARGET inline void find_steps(const PairSieve& sieve, uint32_t count, Listed& listed) {
  const float first_steps = sieve.first_steps;
  const float second_steps = sieve.second_steps;
  store(all(1), listed.first + count);
  store(all(1), listed.second + count);
  for (size_t at = 0; at < count; at += kWidth) {
    const auto first = load<Floats>(listed.first + at);
    store(__builtin_convertvector(root(first) * first_steps, Words), listed.first + at);
    if constexpr (Binning == SecondBinning::kNone) continue;
    const auto depth = load<Floats>(listed.second + at);
    // For coincident points the quotient is not a number, and least() gives 1.
    const Floats second = Binning == SecondBinning::kDepth ? depth : least(depth / first, all(1));
    store(__builtin_convertvector(root(second) * second_steps, Words), listed.second + at);
  }
}

enum class Weighing : uint8_t { kNone, kOneLayer, kLayers };

template <bool HasSecond, Weighing Weights, bool HasCopies>
ZF_TARGET __attribute__((noinline)) uint32_t count_listed(const PairSearch& search, const RoughLeaf& queries,
                                                          const RoughLeaf& points, const Listed& listed, size_t count,
                                                          Accounts accounts, uint32_t* doubts) {
  const uint16_t* tables = search.sieve.tables;
  const size_t inner_bins = search.bins.second.bins;
  const size_t bins = search.bins.count();
  const int64_t* query_digits = queries.digits;
  const int64_t* digits = points.digits;
  if constexpr (Weights == Weighing::kOneLayer) {
    accounts.pairs += (queries.bands[0] + points.bands[0]) * bins;
    accounts.sums += (queries.bands[0] + points.bands[0]) * bins;
  }
  uint32_t* next_doubt = doubts;
#pragma GCC unroll 2
  for (size_t at = 0; at < count; ++at) {
    const size_t outer = tables[listed.first[at]];
    const size_t inner = HasSecond ? (tables + PairSieve::kSteps)[listed.second[at]] : 0;
    if (__builtin_expect((outer | inner) >= PairSieve::kOutside, 0)) {
      if ((outer | inner) >= PairSieve::kDoubt) *next_doubt++ = listed.pairs[at];
      continue;
    }
    size_t account = HasSecond ? outer * inner_bins + inner : outer;
    if constexpr (HasCopies) account += at % Accounts::kCopies * accounts.stride;
    if constexpr (Weights != Weighing::kNone) {
      const size_t query = listed.pairs[at] / kLeafSize;
      const size_t point = listed.pairs[at] % kLeafSize;
      if constexpr (Weights == Weighing::kLayers) account += (queries.bands[query] + points.bands[point]) * bins;
      accounts.sums[account].add_product(query_digits[query], digits[point]);
    }
    ++accounts.pairs[account];
  }
  return next_doubt - doubts;
}

template <SecondBinning Binning>
ZF_TARGET inline uint32_t sieve_by(const PairSearch& search, const Vantage& vantage, const RoughLeaf& queries,
                                   uint32_t asking, const RoughLeaf& points, const Accounts& accounts,
                                   uint32_t* doubts) {
  constexpr bool kHasSecond = Binning != SecondBinning::kNone;
  auto* list = vantage.wraps ? list_pairs<Binning, View::kWraps> : list_pairs<Binning, View::kOpen>;
  if constexpr (kHasSecond) {
    if (search.bins.sight == spatial::Sight::kMidpoint) list = list_pairs<Binning, View::kMidpoint>;
  }
  auto* count_by = !search.is_weighted() ? count_listed<kHasSecond, Weighing::kNone, !kHasSecond>
                   : queries.has_one_band && points.has_one_band
                       ? count_listed<kHasSecond, Weighing::kOneLayer, !kHasSecond>
                       : count_listed<kHasSecond, Weighing::kLayers, !kHasSecond>;
  Listed listed;
  const uint32_t count = list(search.sieve, vantage, queries, asking, points, listed);
  find_steps<Binning>(search.sieve, count, listed);
  return count_by(search, queries, points, listed, count, accounts, doubts);
}

ZF_TARGET inline uint32_t sieve(const PairSearch& search, const Vantage& vantage, const RoughLeaf& queries,
                                uint32_t asking, const RoughLeaf& points, const Accounts& accounts, uint32_t* doubts) {
  const SecondBinning binning = search.bins.binning;
  auto* by = binning == SecondBinning::kNone    ? sieve_by<SecondBinning::kNone>
             : binning == SecondBinning::kDepth ? sieve_by<SecondBinning::kDepth>
                                                : sieve_by<SecondBinning::kCosine>;
  return by(search, vantage, queries, asking, points, accounts, doubts);
}

constexpr PairKernels kKernels = {lay_out, sieve};
