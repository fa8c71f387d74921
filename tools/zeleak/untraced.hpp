// Finds the descendants that use Level Zero without the tracer, because they were given an environment of their own.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace zeleak::command {

// It sees only a process that lives from one look to the next.
class UntracedDescendants {
 public:
  // Looks if that is due, and returns the seconds until the next look.
  double look_if_due();

  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  void look_at(pid_t pid);

  double due_ = 0;
  std::map<pid_t, bool> is_descendant_;  // of each process at the last look
  std::map<std::string, std::set<pid_t>> by_program_;
};

}  // namespace zeleak::command
