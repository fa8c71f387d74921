// What one module's symbols and DWARF say about its addresses, through libdw.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/findings.hpp"
#include "ledger/snapshot.hpp"

namespace zeleak {

// A call instruction.
struct CallSite {
  Stack frames;        // innermost first; the last is the function that is not inlined. No module is set.
  std::string symbol;  // of that function
  std::string callee;  // the symbol that it calls, where DWARF says
};

class DebugInfo {
 public:
  // Knows nothing if the file is gone, or is not the build that was traced and no debug file of that build is found.
  DebugInfo(const ledger::ModuleFile& file, const std::string& debug_dir);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  [[nodiscard]] bool is_another_build() const;

  CallSite call_returning_to(std::uint64_t return_address);

  // The return addresses that the tail calls in this function would have had. `caller` is a call to it.
  std::vector<std::uint64_t> tail_calls_in(const std::string& symbol, std::uint64_t caller);

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace zeleak
