// What the operating system knows. The only file with code for particular systems.
#pragma once

#include <string>
#include <vector>

#include "base/portable.h"

namespace zf {

constexpr size_t kHugePageBytes = size_t{2} << 20;

int64_t process_id();

// The numbers of the cores that this process may run on, by its affinity.
std::vector<int> allowed_cores();

// The processor time that this process's cgroup may use, rounded up to whole cores. It may be infinite.
double core_quota();

// The cores that this process may use, by its affinity and its cgroup's quota.
int usable_cores();

// The cores that all the processes of this one's cgroup have between them, whichever each is bound to.
int job_cores();

// The lowest number that none of this user's other living processes in `queue` has claimed on this machine. A process
// keeps its first claim. It is 0 on the systems that have no GPU backend. Only one thread may call this.
int claim_turn(const std::string& queue);

size_t machine_memory();

// The most that this process could ever hold: the machine's memory, or its cgroup's limit.
size_t total_host_memory();

// What this process could still allocate, by the free memory, its cgroup's limit and `ulimit -v`.
size_t available_host_memory();

// Asks for huge pages under memory that is not written yet, which makes the first write several times faster.
void advise_huge_pages(void* data, size_t bytes);

// Takes the page faults of memory that is not written yet, on this thread.
void touch_pages(void* data, size_t bytes);

}  // namespace zf
