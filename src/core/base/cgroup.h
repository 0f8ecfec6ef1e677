// The limits that Linux's control groups put on this process, in version 1, version 2 or a mix of the two.
#pragma once

#include <string>
#include <vector>

namespace zf {

// The number at the start of a file, or after the word `key` in it; `otherwise` if there is none, as for "max".
double read_number(const std::string& path, double otherwise, const std::string& key = "");

// A limit on a group binds all the groups below it, so each figure is the tightest of the process's own group and those
// above it. It is infinite where there is no limit, as on other systems.
class Cgroups {
 public:
  // Finds where the groups are mounted. `root` goes before every path, so that tests can lay out a machine in a folder.
  explicit Cgroups(std::string root = "");

  // The processor time that the group may use, in cores.
  double core_quota() const;

  // How many cores the group may run on. Each of its processes may be bound to fewer.
  double cpuset_size() const;

  double memory_limit() const;

  // The limit, less the memory in use that the kernel cannot take back. Page cache is given up on demand.
  double memory_headroom() const;

 private:
  struct Mount {
    std::string controllers;  // Separated by commas, and empty in version 2.
    std::string top_group;    // The group that `folder` shows. In a container that is not the machine's topmost.
    std::string folder;
  };

  std::vector<std::string> folders_of(const std::string& controller) const;
  double tightest(const std::string& controller, double (*limit_in)(const std::string& folder)) const;

  std::string root_;
  std::vector<Mount> mounts_;
};

}  // namespace zf
