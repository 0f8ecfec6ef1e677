#include "base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/portable.h"

namespace zf {
namespace {

bool lists(const std::string& names, const std::string& name) {
  return ("," + names + ",").find("," + name + ",") != std::string::npos;
}

// Paths of groups are kept without a final slash, so the topmost group's is empty.
std::string group_path(const std::string& path) { return path == "/" ? "" : path; }

bool is_within(const std::string& group, const std::string& top) { return (group + "/").rfind(top + "/", 0) == 0; }

// A folder has the files of one version only. So each of these reads both, and the missing files set no limit.

double quota_in(const std::string& folder) {
  std::ifstream version2(folder + "/cpu.max");
  double quota = 0;
  double period = 0;
  if (version2 >> quota >> period) return quota / period;
  return read_number(folder + "/cpu.cfs_quota_us", kInfinity) / read_number(folder + "/cpu.cfs_period_us", 1);
}

// The cores are listed as in "0-3,8,10-11".
double cpuset_size_in(const std::string& folder) {
  std::ifstream file(folder + "/cpuset.cpus.effective");
  if (!file.is_open()) file.open(folder + "/cpuset.cpus");
  double count = 0;
  for (int first = 0; file >> first; file.ignore()) {
    int last = first;
    if (file.peek() == '-') file.ignore() >> last;
    count += last - first + 1;
  }
  return count > 0 ? count : kInfinity;
}

double memory_limit_in(const std::string& folder) {
  // Version 1 also tells of the limits above a group, which a container cannot see for itself.
  const double bytes = std::min({read_number(folder + "/memory.max", kInfinity),
                                 read_number(folder + "/memory.limit_in_bytes", kInfinity),
                                 read_number(folder + "/memory.stat", kInfinity, "hierarchical_memory_limit")});
  // Version 1 writes "no limit" as a number just short of 2^63.
  return bytes < 0x1p62 ? bytes : kInfinity;
}

double memory_headroom_in(const std::string& folder) {
  const double limit = memory_limit_in(folder);
  if (limit == kInfinity) return limit;
  // The names with "total" are version 1's, and count the groups below too, as version 2's always do. Shared memory is
  // listed as page cache, but has no file to go back to.
  const auto used = [&](const std::string& version1, const std::string& version2) {
    const std::string path = folder + "/memory.stat";
    return read_number(path, read_number(path, 0, version2), version1);
  };
  return std::max(0.0, limit - used("total_rss", "anon") - used("total_shmem", "shmem"));
}

}  // namespace

double read_number(const std::string& path, double otherwise, const std::string& key) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && word != key && file >> word;) {
  }
  double number = 0;
  return file >> number && number >= 0 ? number : otherwise;
}

Cgroups::Cgroups(std::string root) : root_(std::move(root)) {
  // A line is "id parent device top folder options [tags] - type source controllers".
  std::ifstream table(root_ + "/proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    const size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    Mount mount;
    std::string type;
    std::string skipped;
    std::istringstream(line) >> skipped >> skipped >> skipped >> mount.top_group >> mount.folder;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> mount.controllers;
    if (type == "cgroup2") mount.controllers.clear();
    mount.top_group = group_path(mount.top_group);
    mounts_.push_back(mount);
  }
}

// The folders of the process's group and of those above it. A process can be moved, so its group is read every time.
std::vector<std::string> Cgroups::folders_of(const std::string& controller) const {
  std::vector<std::string> folders;
  // A line is "id:controllers:group", with no controllers in version 2.
  std::ifstream memberships(root_ + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && !lists(controllers, controller)) continue;
    const std::string group = group_path(path);
    // The usual place serves where the table of mounts does not show the group.
    Mount chosen{controllers, "", "/sys/fs/cgroup/" + controllers};
    const auto shows_group = [&](const Mount& mount) {
      const bool same_tree = controllers.empty() ? mount.controllers.empty() : lists(mount.controllers, controller);
      return same_tree && is_within(group, mount.top_group);
    };
    if (const auto found = std::find_if(mounts_.begin(), mounts_.end(), shows_group); found != mounts_.end()) {
      chosen = *found;
    }
    const std::string top = root_ + chosen.folder;
    folders.push_back(top);
    for (std::string below = group.substr(chosen.top_group.size()); below.find('/') != std::string::npos;
         below.erase(below.rfind('/'))) {
      folders.push_back(top + below);
    }
  }
  return folders;
}

double Cgroups::tightest(const std::string& controller, double (*limit_in)(const std::string& folder)) const {
  double least = kInfinity;
  for (const std::string& folder : folders_of(controller)) least = std::min(least, limit_in(folder));
  return least;
}

double Cgroups::core_quota() const { return tightest("cpu", quota_in); }
double Cgroups::cpuset_size() const { return tightest("cpuset", cpuset_size_in); }
double Cgroups::memory_limit() const { return tightest("memory", memory_limit_in); }
double Cgroups::memory_headroom() const { return tightest("memory", memory_headroom_in); }

}  // namespace zf
