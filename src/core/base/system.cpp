#include "base/system.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <numeric>
#include <string>
#include <thread>
#include <utility>

#include "base/cgroup.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#endif

namespace zf {
namespace {

const Cgroups& cgroups() {
  static const Cgroups mounted;
  return mounted;
}

#ifdef __linux__
double memory_headroom() {
  double bytes = cgroups().memory_headroom();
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

std::vector<int> allowed_cores() {
  std::vector<int> cores;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    return cores;
  }
#endif
  cores.resize(std::max(1U, std::thread::hardware_concurrency()));
  std::iota(cores.begin(), cores.end(), 0);
  return cores;
}

double core_quota() {
  static const double quota = std::ceil(cgroups().core_quota());
  return quota;
}

int usable_cores() { return static_cast<int>(std::min(static_cast<double>(allowed_cores().size()), core_quota())); }

int job_cores() {
  static const double machine = std::max(1U, std::thread::hardware_concurrency());
  static const double cores = std::min({machine, cgroups().cpuset_size(), core_quota()});
  return static_cast<int>(cores);
}

int claim_turn([[maybe_unused]] const std::string& queue) {
#ifdef __linux__
  static int64_t claimant = 0;
  static int turn = 0;
  // A forked child inherits these, and needs a turn of its own.
  if (std::exchange(claimant, process_id()) == process_id()) return turn;
  // A turn is held by binding a name in Linux's abstract namespace, which leaves no file, and which the kernel frees
  // however the process ends. The socket stays open for that alone: it never listens or connects.
  const int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const std::string prefix =
      "zforest-" + std::to_string(getuid()) + "-" + std::to_string(std::hash<std::string>{}(queue)) + "-";
  for (turn = 0; holder >= 0; ++turn) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    (prefix + std::to_string(turn)).copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
    if (bind(holder, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) return turn;
    if (errno != EADDRINUSE) break;
  }
  // Where a sandbox forbids that, process numbers still scatter the turns.
  if (holder >= 0) close(holder);
  turn = static_cast<int>(process_id());
  return turn;
#else
  return 0;
#endif
}

size_t machine_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
#else
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
#endif
}

size_t total_host_memory() {
  static const double bytes = std::min(static_cast<double>(machine_memory()), cgroups().memory_limit());
  return static_cast<size_t>(bytes);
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
