// What the operating system knows. The only file with code for particular systems.
#pragma once

#include "base/portable.h"

namespace zf {

constexpr size_t kHugePageBytes = size_t{2} << 20;

int64_t process_id();

// The cores that this process may use, by its affinity and its cgroup's quota.
int usable_cores();

size_t total_host_memory();

// What this process could still allocate, by the free memory, its cgroup's limit and `ulimit -v`.
size_t available_host_memory();

// Asks for huge pages under memory that is not written yet, which makes the first write several times faster.
void advise_huge_pages(void* data, size_t bytes);

// Takes the page faults of memory that is not written yet, on this thread.
void touch_pages(void* data, size_t bytes);

}  // namespace zf
