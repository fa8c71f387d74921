// Runs one command many times, several at once, each with a time limit and in a session of its own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "invocation.hpp"
#include "job.hpp"

namespace zeleak::command {

struct Trial {
  Job::Outcome outcome;
  Ending ending;
  bool timed_out = false;
  double seconds = 0;
  std::string last_output;
};

// The user has asked to stop, with this signal.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

// It kills only the process groups that it made, while their leaders are unreaped so that the numbers cannot have been
// reused, and its own children.
class Trials {
 public:
  Trials(const Invocation& invocation, const Gate& gate);
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;
  ~Trials();

  // One run for each environment. `finished` gets its index. A timeout of 0 is none.
  void run(const std::vector<Environment>& variants, double timeout,
           const std::function<void(std::size_t, Trial)>& finished);

 private:
  struct Running;
  Trial finish(Running& running, bool timed_out);

  const Invocation& invocation_;
  const Gate& gate_;
  Supervision supervision_;
  SimulationSetup setup_ = set_up_simulation(invocation_.operands, gate_.options);
  Symbolizer symbolizer_;
  std::vector<pid_t> inherited_children_;
};

}  // namespace zeleak::command
