// Built forms of the caller's objects (trees, encoded tables, models), kept between calls and rebuilt when evicted.
#pragma once

#include <memory>
#include <typeindex>

#include "base/portable.h"

namespace zf {

// Names one unchanging object of the caller's. 0 means that nothing is to be kept.
using CacheKey = uint64_t;

CacheKey new_cache_key();

std::shared_ptr<void> find_cached(CacheKey key, int device, std::type_index type);

// Keeps the value in place of any earlier one, and evicts the least recently used beyond `limit` bytes on its device.
void store_cached(CacheKey key, int device, std::type_index type, std::shared_ptr<void> value, size_t bytes,
                  size_t limit);

// Drops the least recently used value on a device that no call is using. False if there is none.
bool evict_one(int device);

void forget_cached(CacheKey key);
void forget_all_cached();

template <class T>
bool is_cached(CacheKey key, int device) {
  return find_cached(key, device, typeid(T)) != nullptr;
}

// The T kept under `key` on a device, or else what build() returns. T has a member bytes().
template <class T, class Build>
std::shared_ptr<T> cached(CacheKey key, int device, size_t limit, Build build) {
  if (auto found = find_cached(key, device, typeid(T))) return std::static_pointer_cast<T>(found);
  auto built = std::make_shared<T>(build());
  store_cached(key, device, typeid(T), built, built->bytes(), limit);
  return built;
}

// The bound on what is kept in host memory.
size_t host_cache_limit();

}  // namespace zf
