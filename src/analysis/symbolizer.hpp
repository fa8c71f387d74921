// From places in modules to functions, files and lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/debug_info.hpp"
#include "analysis/findings.hpp"
#include "ledger/snapshot.hpp"

namespace zeleak {

// Opens each module once and looks up each address once, however many stacks and processes share them.
class Symbolizer {
 public:
  explicit Symbolizer(std::string debug_dir) : debug_dir_(std::move(debug_dir)) {}

  // `called` is the function that the innermost frame called, or reached through tail calls.
  Stack resolve(std::span<const ledger::ModuleFrame> frames, std::span<const ledger::ModuleFile> modules,
                std::string_view called);

  [[nodiscard]] std::size_t addresses_looked_up() const { return addresses_looked_up_; }
  // The modules whose frames have no names because the file has changed since it was traced.
  [[nodiscard]] std::vector<std::string> rebuilt_modules() const;

 private:
  struct Module {
    Module(const ledger::ModuleFile& file, const std::string& debug_dir);
    std::string path;
    DebugInfo info;
    std::unordered_map<std::uint64_t, CallSite> calls;
  };

  const CallSite& call_at(Module& module, std::uint64_t return_address);
  Stack frames_lost_to_tail_calls(Module& module, std::uint64_t return_address, std::string_view reached);

  std::string debug_dir_;
  std::map<std::pair<std::string, std::string>, Module> modules_;
  std::size_t addresses_looked_up_ = 0;
};

}  // namespace zeleak
