#include "base/system.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

namespace zf {
namespace {

#ifdef __linux__
// The number at the start of a file, or after the word `key` in it; `otherwise` if there is none, as for "max".
double read_number(const std::string& path, double otherwise, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; !key.empty() && word != key && file >> word;) {
  }
  double number = 0;
  return file >> number && number >= 0 ? number : otherwise;
}

// The least that `limit` gives for this process's cgroup (version 2) and those above it.
template <class Limit>
double tightest_cgroup(Limit limit) {
  std::ifstream groups("/proc/self/cgroup");
  std::string path;
  for (std::string line; std::getline(groups, line);) {
    if (line.rfind("0::/", 0) == 0) path = line.substr(3);
  }
  double least = limit("/sys/fs/cgroup");
  for (; path.size() > 1; path.erase(path.rfind('/'))) least = std::min(least, limit("/sys/fs/cgroup" + path));
  return least;
}

double core_quota() {
  const double version1 = read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", kInfinity) /
                          read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 1);
  return std::min(version1, tightest_cgroup([](const std::string& group) {
                    std::ifstream file(group + "/cpu.max");
                    double quota = 0;
                    double period = 0;
                    return file >> quota >> period ? quota / period : kInfinity;
                  }));
}

double memory_headroom() {
  // Page cache counts as used in a cgroup but is given up on demand, so only anonymous memory is taken off.
  double bytes = tightest_cgroup([](const std::string& group) {
    return read_number(group + "/memory.max", kInfinity) - read_number(group + "/memory.stat", 0, "anon");
  });
  bytes = std::min(bytes, read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", kInfinity));
  bytes = std::min(bytes, 1024 * (read_number("/proc/meminfo", kInfinity, "MemAvailable:") +
                                  read_number("/proc/meminfo", 0, "SwapFree:")));
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const double mapped = 1024 * read_number("/proc/self/status", 0, "VmSize:");
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur) - mapped);
  }
  return std::max(bytes, 0.0);
}
#endif

}  // namespace

int64_t process_id() {
#ifdef _WIN32
  return GetCurrentProcessId();
#else
  return getpid();
#endif
}

int usable_cores() {
  double cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
  static const double quota = std::ceil(core_quota());
  cores = std::min(cores, quota);
#endif
  return std::max(1, static_cast<int>(cores));
}

size_t total_host_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
#else
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
#endif
}

size_t available_host_memory() {
#ifdef __linux__
  const double headroom = memory_headroom();
  if (headroom < kInfinity) return static_cast<size_t>(headroom);
#endif
  return total_host_memory();
}

void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < 2 * kHugePageBytes) return;
  const size_t skipped = -reinterpret_cast<uintptr_t>(data) % kHugePageBytes;
  madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
#endif
}

void touch_pages(void* data, size_t bytes) {
  constexpr size_t kPageBytes = 4096;
  for (size_t at = 0; at < bytes; at += kPageBytes) static_cast<char*>(data)[at] = 0;
}

}  // namespace zf
