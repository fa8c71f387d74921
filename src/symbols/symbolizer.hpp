// From places in modules to functions, files and lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ledger/read/snapshot.hpp"
#include "options/options.hpp"
#include "symbols/debug_info.hpp"
#include "symbols/frame.hpp"
#include "symbols/source_lines.hpp"

namespace zeleak {

// Looks up each address once, however many stacks and processes share it. It keeps as many modules open as the limit
// on descriptors allows.
class Symbolizer {
 public:
  explicit Symbolizer(const Options& options);
  virtual ~Symbolizer() = default;

  // `called` is the function that the innermost frame called, or reached through tail calls.
  virtual Stack resolve(const ledger::StoredStack& stored, std::span<const ledger::ModuleFile> modules,
                        std::string_view called);

  // Adds the text of the user's lines, unless the options say not to.
  void quote(Stack& stack, const ledger::ProcessIdentity& process) {
    if (sources_) sources_->quote(stack, process.start_time);
  }

  [[nodiscard]] std::size_t addresses_looked_up() const { return addresses_looked_up_; }
  // A sentence for each module whose names or lines are missing, with the cause.
  [[nodiscard]] const std::set<std::string>& troubles() const { return troubles_; }

 private:
  struct Module {
    ledger::ModuleFile file;
    SharedText path;                  // as reports give it
    std::unique_ptr<DebugInfo> info;  // null while it is closed
    std::unordered_map<std::uint64_t, CallSite> calls;
    std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> tail_calls;  // of the callee, by return address
  };

  DebugInfo& info_of(Module& module);

  const CallSite& call_at(Module& module, std::uint64_t return_address);
  Stack frames_lost_to_tail_calls(Module& module, std::uint64_t return_address, std::string_view reached);

  DebugSearch search_;
  std::optional<SourceLines> sources_;
  std::size_t most_open_;
  std::deque<Module*> open_;  // the one that was opened first is closed first
  std::set<std::string> troubles_;
  std::map<std::pair<std::string, std::string>, Module> modules_;
  std::size_t addresses_looked_up_ = 0;
};

}  // namespace zeleak
