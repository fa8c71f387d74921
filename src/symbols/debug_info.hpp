// What one module's symbols and DWARF say about its addresses, through libdw.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ledger/read/snapshot.hpp"
#include "symbols/frame.hpp"

namespace zeleak {

// Where separate debug files are looked for, beside /usr/lib/debug.
struct DebugSearch {
  std::string directory;
  bool debuginfod = false;
};

// It holds up to kDescriptors open. Throws std::bad_alloc where libdw would end the process.
class DebugInfo {
 public:
  static constexpr std::size_t kDescriptors = 4;  // the module, its debug file, a dwz file and a split unit

  // Knows nothing if the file is gone, or is not the build that was traced and no debug file of that build is found.
  DebugInfo(const ledger::ModuleFile& file, const DebugSearch& search);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  // Why names or lines that should be there are not, as the rest of a sentence about the file. Empty if all is well.
  [[nodiscard]] const std::string& trouble() const;

  CallSite call_returning_to(std::uint64_t return_address);

  // The return addresses that the tail calls in this function would have had. `caller` is a call to it.
  std::vector<std::uint64_t> tail_calls_in(const std::string& symbol, std::uint64_t caller);

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace zeleak
