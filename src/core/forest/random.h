// Counter-based random numbers: each is a function of the seed, the tree and its use, never of the
// order in which work is done.
#pragma once

#include "base/portable.h"
#include "forest/arithmetic.h"

namespace zf::forest {

struct RandomWords {
  uint32_t a, b, c, d;
};

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011).
ZF_HD RandomWords philox(RandomWords counter, uint64_t key) {
  auto key_low = static_cast<uint32_t>(key);
  auto key_high = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * counter.a;
    const uint64_t second = uint64_t{0xCD9E8D57} * counter.c;
    counter = {static_cast<uint32_t>(second >> 32) ^ counter.b ^ key_low, static_cast<uint32_t>(second),
               static_cast<uint32_t>(first >> 32) ^ counter.d ^ key_high, static_cast<uint32_t>(first)};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return counter;
}

// Each use has its own stream. New uses go last: the numbers are part of what a seed means.
enum class Stream : uint32_t { bag, columns, order_scores, level_order, permutation, within_clusters, donors, honesty };

ZF_HD RandomWords random_words(uint64_t seed, uint32_t tree, Stream stream, uint64_t index) {
  return philox({static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32), tree, static_cast<uint32_t>(stream)},
                seed);
}

// Uniform below `bound`, from 64 random bits.
ZF_HD uint32_t uniform_below(uint32_t bound, uint32_t high, uint32_t low) {
  return static_cast<uint32_t>((uint64_t{high} * bound + high_product(low, bound)) >> 32);
}

// A random order of 0 to size - 1 that needs no memory: a keyed bijection on the next power of two.
class Shuffle {
 public:
  ZF_HD Shuffle(uint32_t size, RandomWords key) : size_(size), key_(key) {
    // With fewer than 5 bits or 6 rounds, some columns are measurably favoured.
    const int bits = larger(bit_width(size - 1), 5);
    mask_ = (1U << bits) - 1;
    shift_ = (bits + 1) / 2;
  }

  // A multiple of 32.
  ZF_HD uint32_t slots() const { return mask_ + 1; }

  // The slots hold each number once. Those that hold `size` or more are blanks.
  ZF_HD uint32_t in_slot(uint32_t slot) const {
    const uint32_t mixed = mix(mix(mix(mix(slot, key_.a), key_.b), key_.c), key_.d);
    return mix(mix(mixed, rotate(key_.a, 8)), rotate(key_.b, 8));
  }

  // A bijection on 0 to size - 1 itself: follows a blank's cycle until it comes back into range.
  ZF_HD uint32_t operator()(uint32_t index) const {
    uint32_t number = in_slot(index);
    while (number >= size_) number = in_slot(number);
    return number;
  }

 private:
  ZF_HD static uint32_t rotate(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

  ZF_HD uint32_t mix(uint32_t number, uint32_t key) const {
    const uint32_t product = (number * (key | 1) + rotate(key, 16)) & mask_;
    return product ^ product >> shift_;
  }

  uint32_t size_;
  RandomWords key_;
  uint32_t mask_;
  int shift_;
};

// A node is known by a hash of the turns that lead to it. The root's is 0.
ZF_HD uint64_t child_path(uint64_t path, bool left) {
  const uint64_t mixed = (path + (left ? 0x9E3779B97F4A7C15 : 0x3C6EF372FE94F82A)) * 0xBF58476D1CE4E5B9;
  return mixed ^ mixed >> 31;
}

}  // namespace zf::forest
