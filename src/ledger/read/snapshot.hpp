// What a ledger held at one moment, as plain values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/format.hpp"
#include "ledger/process_identity.hpp"
#include "ledger/read/memory_reader.hpp"

namespace zeleak::ledger {

struct ModuleFile {
  std::string path;
  std::string build_id;  // raw bytes
};

// A return address. With no module it is absolute.
struct ModuleFrame {
  std::optional<std::uint32_t> module;
  std::uint64_t offset = 0;
};

// One of Python's or of a kernel's, which was named when it was stored.
struct SourceFrame {
  std::string function;
  std::string file;
  unsigned line = 0;
  bool is_entry = false;  // the outermost that one call of the interpreter's loop ran
};

// Both lists are innermost first.
struct StoredStack {
  std::vector<ModuleFrame> native;
  std::vector<SourceFrame> python;
  Ref ref = 0;
  // The first few under which calls from here made an object, and under which they were errors.
  std::vector<std::string> labels_of_creates;
  std::vector<std::string> labels_of_errors;
};

// The objects that were made from one mark on, and before another.
struct Period {
  std::uint32_t since = 0;
  std::uint32_t until = UINT32_MAX;

  [[nodiscard]] bool contains(std::uint32_t mark) const { return since <= mark && mark < until; }
};

// Live objects that differ in nothing but their value, size and label.
struct ObjectGroup {
  FunctionId function{};
  Kind kind{};
  Ref stack = 0;
  Ref name = 0;
  std::optional<unsigned> device;
  bool ignored = false;
  bool outlived_parent = false;
  // The groups of their parents and of their related objects, if those are live. Both come earlier.
  std::optional<std::size_t> parent;
  std::optional<std::size_t> related;
  // As Object and LiveObject describe them.
  Relation relation{};
  bool by_runtime = false;
  bool with_scratch = false;
  bool awaited_by_runtime = false;
  bool is_latest = false;
  bool is_reserve = false;
  Ref pool = 0;
  Ref reserve_of = 0;
  bool is_outside = false;  // the period, and here only because it may explain one inside
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t largest = 0;        // the size of one
  std::vector<std::string> labels;  // of the first few
  // The path by which Python reaches their owner. It is empty if there is an owner and no path, and there is none if
  // no owner is known.
  std::optional<std::string> holder;

  [[nodiscard]] bool is_reachable() const { return holder && !holder->empty(); }
  [[nodiscard]] std::optional<std::size_t> get(Relation wanted) const {
    return wanted == relation ? related : std::nullopt;
  }
};

struct Injection {
  FunctionId function{};
  std::uint64_t call = 0;
  Ref stack = 0;
};

struct Snapshot : MemoryState {
  ProcessIdentity process;
  Layers layers = Layers().set();
  bool is_forked = false;  // these four as in the Header
  bool is_worker = false;
  std::uint32_t widest_runtime_wait = 0;
  Ref exit_stack = 0;
  bool has_daemons = false;       // or anything else that keeps Python from freeing its objects at exit
  bool python_was_asked = false;  // at exit, so that the holders are up to date
  bool may_keep_buffers = false;  // SYCL has put off the release of one since the mark
  bool found_driver = false;
  std::optional<int> exit_status;  // if it ended through exit()
  std::vector<std::string> gaps;
  std::vector<std::string> notes;

  Counters counters{};
  std::vector<ObjectGroup> groups;
  std::map<Ref, std::uint64_t> most_reserves_in_use;  // at once, by the name of the pool
  std::vector<Error> errors;
  std::vector<SweepSite> sites;
  std::optional<Injection> injection;

  Quantity freed_while_exported;
  Launches launches;
  std::map<Ref, std::vector<SourceFrame>> kernel_stacks;  // innermost first

  // Every Ref above is a key here, 0 included.
  std::map<Ref, StoredStack> stacks;
  std::map<Ref, std::string> names;
  std::vector<ModuleFile> modules;

  [[nodiscard]] bool traced_anything() const;
};

// Reads a ledger that may be in use, half written or not a ledger at all. It never writes or waits. Objects made
// outside the period are left out, or marked so. Throws std::runtime_error with the cause.
Snapshot read_snapshot(int fd, Period period = {}, Extent extent = Extent::objects);

// By the counters alone, which is quick however large the ledger is.
bool seems_to_hold_nothing(int fd);

}  // namespace zeleak::ledger
