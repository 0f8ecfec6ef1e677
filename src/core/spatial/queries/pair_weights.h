// Weights as integers, so that their products can be summed with no rounding at all, and so in any order.
//
// A double has 53 digits, and an integer of 64 bits has room for them in 11 places. So a set's weights are sorted into
// bands, each of 11 powers of two, from the largest weight down. A product belongs to the layer whose number is the sum
// of the two bands, and each bin has a sum for each layer. Nearly all of most sets' weights are in one band.
#pragma once

#include "base/atomic.h"

namespace zf::spatial {

constexpr int kBandPlaces = 11;

struct SplitWeight {
  int64_t digits;
  uint32_t band;
};

// Turns the weights of one set into integers. The default suits weights of 1.
struct WeightScale {
  int32_t top = 0;  // The exponent of the largest weight.
  uint32_t bands = 1;
  uint32_t first_usual = 0;  // The bands that most weights are in. They decide only what is kept in fast memory.
  uint32_t last_usual = 0;

  // The digits in band 0 count in units of 2 to this power.
  int32_t place() const { return top - 62; }

  // That of the leading digit, from the bits of a positive double.
  ZF_HD static int32_t exponent_of(uint64_t bits) {
    return bits >> 52 != 0 ? static_cast<int32_t>(bits >> 52) - 1023 : bit_width(bits) - 1075;
  }

  ZF_HD SplitWeight split(double weight) const {
    const uint64_t bits = bit_cast<uint64_t>(weight) << 1 >> 1;
    if (bits == 0) return {0, first_usual};
    const uint64_t whole = bits >> 52 != 0 ? (bits << 12 >> 12) | uint64_t{1} << 52 : bits;
    const auto below = static_cast<uint32_t>(top - exponent_of(bits));
    const auto digits = static_cast<int64_t>(whole << (63 - bit_width(whole) - below % kBandPlaces));
    return {bit_cast<int64_t>(weight) < 0 ? -digits : digits, below / kBandPlaces};
  }
};

// The weights of a set in a backend's memory: by position in a tree, and by row in an atlas.
struct SplitWeights {
  const int64_t* digits = nullptr;
  const uint8_t* bands = nullptr;
};

// An integer of 192 bits in two's complement, lowest word first. That holds the products of more pairs than there are.
struct ProductSum {
  uint64_t words[3];

  ZF_HD static ProductSum of(int64_t a, int64_t b) {
#ifdef __CUDA_ARCH__
    const int64_t high = __mul64hi(a, b);
#else
    const auto high = static_cast<int64_t>(__extension__(static_cast<__int128>(a) * b) >> 64);
#endif
    return {{static_cast<uint64_t>(a) * static_cast<uint64_t>(b), static_cast<uint64_t>(high),
             static_cast<uint64_t>(high >> 63)}};
  }

  ZF_HD void add(const ProductSum& term) {
    carry_through(term, [&](int word, uint64_t part) {
      words[word] += part;
      return words[word] - part;
    });
  }

#ifndef __CUDACC__
  // The same as add(of(a, b)), in a few instructions.
  void add_product(int64_t a, int64_t b) {
    __extension__ using Wide = unsigned __int128;
    const auto term = static_cast<Wide>(__extension__(static_cast<__int128>(a) * b));
    const Wide low = (Wide{words[1]} << 64 | words[0]) + term;
    words[0] = static_cast<uint64_t>(low);
    words[1] = static_cast<uint64_t>(low >> 64);
    words[2] += static_cast<uint64_t>(low < term) - static_cast<uint64_t>(term >> 127);
  }
#endif

  // For a sum that other threads add to. Whoever overflows a word carries, so the sum is right once all have ended.
  ZF_HD void add_atomically(const ProductSum& term) {
    carry_through(term, [&](int word, uint64_t part) { return part == 0 ? 0 : atomic_add(words + word, part); });
  }

 private:
  // add_to(word, part) returns what the word held.
  template <class AddTo>
  ZF_HD static void carry_through(const ProductSum& term, AddTo add_to) {
    uint64_t carry = 0;
    for (int word = 0; word < 3; ++word) {
      const uint64_t part = term.words[word] + carry;
      carry = (part < carry) | (add_to(word, part) + part < part) ? 1 : 0;
    }
  }
};

}  // namespace zf::spatial
