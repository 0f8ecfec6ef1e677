// The part of Thrust's counting iterator that zforest uses, for the emulator.
#pragma once

#include <cstddef>

namespace thrust {

template <class T>
struct counting_iterator {
  explicit counting_iterator(T first) : first(first) {}
  T operator[](std::size_t index) const { return first + index; }
  T first;
};

}  // namespace thrust
