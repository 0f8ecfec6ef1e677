#include "base/cache.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>

#include "base/system.h"

namespace zf {
namespace {

// A loop that makes a new object each time round must not pile them up until R collects its garbage.
constexpr size_t kMaxEntriesPerDevice = 16;

struct Entry {
  CacheKey key;
  int device;
  std::type_index type;
  std::shared_ptr<void> value;
  size_t bytes;

  bool holds(CacheKey other_key, int other_device, std::type_index other_type) const {
    return key == other_key && device == other_device && type == other_type;
  }
};

struct Cache {
  std::recursive_mutex mutex;
  std::list<Entry> entries;  // Least recently used first.
};

// Never destroyed: CUDA may not be called while the process exits.
Cache& cache() {
  static auto* instance = new Cache;
  return *instance;
}

bool is_over(int device, size_t limit) {
  size_t count = 0;
  size_t bytes = 0;
  for (const Entry& entry : cache().entries) {
    if (entry.device != device) continue;
    ++count;
    bytes += entry.bytes;
  }
  return count > kMaxEntriesPerDevice || bytes > limit;
}

}  // namespace

CacheKey new_cache_key() {
  static std::atomic<CacheKey> last{0};
  return ++last;
}

std::shared_ptr<void> find_cached(CacheKey key, int device, std::type_index type) {
  const std::lock_guard lock(cache().mutex);
  auto& entries = cache().entries;
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.holds(key, device, type); });
  if (found == entries.end()) return nullptr;
  entries.splice(entries.end(), entries, found);
  return found->value;
}

void store_cached(CacheKey key, int device, std::type_index type, std::shared_ptr<void> value, size_t bytes,
                  size_t limit) {
  if (key == 0) return;
  const std::lock_guard lock(cache().mutex);
  cache().entries.remove_if([&](const Entry& entry) { return entry.holds(key, device, type); });
  cache().entries.push_back({key, device, type, std::move(value), bytes});
  while (is_over(device, limit) && evict_one(device)) {
  }
}

bool evict_one(int device) {
  const std::lock_guard lock(cache().mutex);
  auto& entries = cache().entries;
  const auto unused = std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) {
    return entry.device == device && entry.value.use_count() == 1;
  });
  if (unused == entries.end()) return false;
  entries.erase(unused);
  return true;
}

void forget_cached(CacheKey key) {
  const std::lock_guard lock(cache().mutex);
  cache().entries.remove_if([&](const Entry& entry) { return entry.key == key; });
}

void forget_all_cached() {
  const std::lock_guard lock(cache().mutex);
  cache().entries.clear();
}

size_t host_cache_limit() { return total_host_memory() / 4; }

}  // namespace zf
