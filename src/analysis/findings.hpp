// A report as plain values: what analysis makes and every format shows. All text in it is valid UTF-8.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/finding_types.hpp"
#include "api/kinds.hpp"
#include "ledger/format.hpp"
#include "ownership/ownership.hpp"
#include "symbols/frame.hpp"

namespace zeleak {

// What a stack that goes with a finding's own is the stack of.
enum class StackTitle : std::uint8_t { created, destroyed, submitted };

struct StackTitleRow {
  StackTitle title;
  std::string_view word;   // as in "created at"
  std::string_view field;  // in the JSON report
};
inline constexpr StackTitleRow kStackTitles[] = {{StackTitle::created, "created", "created_stack"},
                                                 {StackTitle::destroyed, "destroyed", "destroyed_stack"},
                                                 {StackTitle::submitted, "submitted", "submitted_stack"}};
constexpr const StackTitleRow& row_of(StackTitle title) { return kStackTitles[static_cast<std::size_t>(title)]; }

struct Amount {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  Amount& operator+=(const Amount& more) {
    count += more.count;
    bytes += more.bytes;
    return *this;
  }
  bool operator==(const Amount&) const = default;
};

// Takes as much as it can out of both.
void take_common_part(Amount& left, Amount& right);

using ledger::Usage;

// A site that holds memory. What is idle, and the rest of a list, have no function and no stack.
struct MemoryUser {
  Kind kind{};
  Usage usage = Usage::used;
  std::string function;
  std::string pool;
  Amount amount;
  Stack stack;
  std::set<std::string> labels;  // some under which it has allocated
};

// Adds as many as a sample has room for.
void add_labels(std::set<std::string>& sample, std::span<const std::string> labels);

// Keeps this many of the first, and sums the others up as the rest.
void keep_largest(std::vector<MemoryUser>& users, std::size_t most);

// The most that one process has had from the driver on one device.
struct Peak {
  std::optional<unsigned> device;  // none is host memory
  std::uint64_t bytes = 0;
  std::vector<MemoryUser> sites;  // largest first, and the rest last
};

// A call that the sweep made fail.
struct Injected {
  std::string function;
  std::uint64_t call = 0;
  Stack stack;
  std::string command;  // reproduces it
};

struct Share {
  std::uint32_t process = 0;
  std::uint64_t count = 0;
};

// What `suppressed_by` says of an object that the program itself has asked to ignore.
inline constexpr std::string_view kIgnoredByCall = "zeleak_ignore";
// And of the other things that are no rule of the user's.
inline constexpr std::string_view kBuiltInRule = "a built-in rule: ";  // and then its reason
inline constexpr std::string_view kBeingCached = "being cached";
inline constexpr std::string_view kReachable = "Python, which still refers to it";
inline constexpr std::string_view kSkippedByExit =
    "exit(), which skipped its destructor; return from main to have it checked";

// The first of a finding's accesses to memory.
struct TouchedBytes {
  channel::By by{};
  std::optional<channel::Problem> problem;  // if it was the simulator that saw it
  bool is_write = false;
  std::uint64_t size = 0;  // 0 if it is not known
  std::int64_t offset = 0;
  std::uint64_t allocated = 0;  // 0 if it is in no allocation
  std::array<std::uint64_t, 3> work_item{};
  std::string kernel;

  // For a missing wait, the command that it conflicts with.
  struct Earlier {
    channel::By by{};
    bool is_write = false;
    std::string kernel;
  };
  std::optional<Earlier> earlier;

  // The bytes of a missing wait are recorded in runs, which many work-items share.
  [[nodiscard]] bool has_work_item() const { return by == channel::By::kernel && !earlier; }
};

// What the gate has made of a finding.
enum class Status : std::uint8_t { open, failing, in_baseline, suppressed };

struct Finding {
  FindingType type{};
  Kind kind{};
  std::string function;
  std::string pool;  // of a block
  Amount amount;
  Stack stack;
  std::map<StackTitle, Stack> related;  // none is empty
  std::vector<Share> shares;            // in order of process
  std::set<unsigned> devices;
  std::set<std::string> names;    // the first kMaxNames
  std::set<std::string> labels;   // likewise
  std::set<std::string> held_by;  // the paths by which Python reaches them; reports show `holder()`
  bool lost_reference = false;    // Python has objects that own them, and no path to those
  std::string detail;
  std::optional<TouchedBytes> access;
  std::vector<MemoryUser> holders;  // of the memory on its device, at a peak or a failure

  std::optional<std::size_t> parent;  // the finding of their leaked parent, which comes earlier in the report
  Ownership ownership = Ownership::leaked;
  bool slab = false;  // of SYCL's own pool
  bool outlived_parent = false;
  // Its process ended before it could clean up, so nothing says that the program had forgotten these objects.
  bool live_when_ended = false;
  std::optional<Injected> injected;

  Status status = Status::open;
  std::string suppressed_by;

  static constexpr std::size_t kMaxNames = 32;

  void relate(StackTitle title, Stack other) {
    if (!other.empty()) related[title] = std::move(other);
  }

  void set_parent(std::optional<std::size_t> position) {
    parent = position;
    if (!parent && is_held()) ownership = Ownership::leaked;
  }

  void suppress(std::string_view reason) {
    status = Status::suppressed;
    suppressed_by = reason;
  }
  // It is suppressed or in the baseline, or neither, as the other is.
  void follow(const Finding& other) {
    status = other.is_open() ? Status::open : other.status;
    suppressed_by = other.suppressed_by;
  }

  // The shortest, or nothing.
  [[nodiscard]] std::string holder() const {
    return held_by.empty() ? "" : *std::ranges::min_element(held_by, {}, &std::string::size);
  }
  [[nodiscard]] FindingType gate_type() const { return gate_type_of(type, access.has_value()); }
  [[nodiscard]] Severity severity() const { return severity_of(gate_type()); }
  [[nodiscard]] bool is_held() const { return ownership == Ownership::held; }
  [[nodiscard]] bool is_suppressed() const { return status == Status::suppressed; }
  [[nodiscard]] bool is_in_baseline() const { return status == Status::in_baseline; }
  [[nodiscard]] bool fails_gate() const { return status == Status::failing; }
  [[nodiscard]] bool is_open() const { return status == Status::open || fails_gate(); }
  // What lists and totals are made of.
  [[nodiscard]] bool is_open_and_unheld() const { return is_open() && !is_held(); }
  // Its bytes are one size, and no sum over its count.
  [[nodiscard]] bool has_one_size() const { return type == FindingType::peak || type == FindingType::out_of_memory; }
  // Objects that the gate lets pass, which no report calls a leak.
  [[nodiscard]] bool is_only_live() const { return type == FindingType::leak && !fails_gate(); }
};

// For a view that has no room for all. Out-of-memory and growth are only warnings, but are often what the user is
// after.
enum class Urgency : std::uint8_t { error, out_of_memory, failing, growth, other };
Urgency urgency_of(const Finding& finding);

// As a leak, for what names or compares sites.
Finding as_finding(const MemoryUser& user);

// Keeps the positions of parents right. The children of a dropped finding stand alone.
void drop_findings(std::vector<Finding>& findings, const std::function<bool(const Finding&)>& is_unwanted);

struct KindCounts {
  std::uint64_t created = 0;
  std::uint64_t destroyed = 0;
  Amount live;
};

struct Ending {
  // `unknown` is a signal, _exit or exec, in a process whose status went to another.
  enum class How : std::uint8_t { unknown, exit, signal, running };
  How how = How::unknown;
  int number = 0;  // the status or the signal

  [[nodiscard]] bool is_failure() const { return how == How::signal || (how == How::exit && number != 0); }
};

struct Moment {
  std::uint64_t milliseconds = 0;
  Amount live;
};

// What one site held at each moment of a timeline.
struct Band {
  MemoryUser site;
  std::vector<std::uint64_t> bytes;
};

struct PoolUse {
  Amount used;
  std::uint64_t reserved = 0;  // bytes, the used ones included; 0 if the blocks lie in no memory that is traced

  [[nodiscard]] std::uint64_t cached() const { return reserved > used.bytes ? reserved - used.bytes : 0; }
  PoolUse& operator+=(const PoolUse& more) {
    used += more.used;
    reserved += more.reserved;
    return *this;
  }
};

struct Process {
  using Counts = std::vector<std::pair<std::string, std::uint64_t>>;

  int pid = 0;
  std::string host;
  std::optional<int> rank;
  std::vector<std::string> command;
  Ending ending;
  Counts calls;
  Counts logs;
  ledger::Launches launches;
  std::vector<std::pair<Kind, KindCounts>> kinds;
  std::map<std::string, PoolUse> pools;
  std::optional<std::vector<Peak>> peaks;  // none in a report of a version that kept none
  std::optional<Amount> peak;
  std::vector<Moment> timeline;
  std::vector<Band> bands;
};

enum class Verdict : std::uint8_t { clean, findings, idle, incomplete };

struct RuleUse {
  std::string rule;
  std::string origin;
  std::uint64_t suppressed = 0;
  std::uint64_t excess = 0;  // nonzero: it matched this many in one process, more than its max, and so did not apply
};

// The options that decide a verdict. A stored report keeps them, so that it is judged the same when it is read again.
struct Criteria {
  FindingTypes fail_on;
  bool allow_idle = false;
  bool default_suppressions = false;
  bool fail_on_blocks = false;
  std::set<std::string> allocators;
};

struct Report {
  Verdict verdict = Verdict::clean;
  std::optional<Criteria> criteria;  // once it is judged
  bool traced = false;               // some process found a driver or made a call
  Layers layers;                     // that some process traced
  std::vector<Process> processes;
  std::vector<Finding> findings;
  std::vector<std::string> gaps;
  std::vector<std::string> notes;
  std::optional<Ending> program;  // of the command that was launched
  std::vector<RuleUse> rules;
  std::vector<Finding> gone;      // in the baseline, and not found now
  std::vector<Injected> gave_up;  // failures on which the program aborted
};

// With the kind of object that each is about.
void for_each_stack(Report& report, const std::function<void(Kind, Stack&)>& visit);

}  // namespace zeleak
