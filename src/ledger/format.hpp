// The ledger as it lies in shared memory: a run of equal blocks, of which the first is the header.
//
// It is written so that a reader may look at any moment, and the writer may die at any instruction. Everything is
// filled in first and then published by one release store: a block by Header::blocks, an entry by BlockHeader::used,
// a record by its version. Nothing ever moves.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "api/balance_table.hpp"
#include "api/catalogue.hpp"
#include "api/finding_types.hpp"
#include "arch/x86_64/machine.hpp"
#include "channel.hpp"

namespace zeleak::ledger {

// The structures are plain, so that a reader can copy them. The writer makes a field atomic where it shares it.
template <class T>
std::atomic_ref<T> shared(T& field) {
  return std::atomic_ref<T>(field);
}

inline constexpr std::array<char, 8> kMagic = {'z', 'e', 'l', 'e', 'd', 'g', 'e', 'r'};
// Any change to the structures below needs a new one, or a reader takes the wrong bytes for their fields.
// tests/process/test_layout.py fails until it has one.
inline constexpr std::uint32_t kVersion = 12;

inline constexpr std::size_t kBlockBytes = std::size_t{16} << 10;
inline constexpr std::size_t kMaxBlocks = std::size_t{1} << 20;  // 16 GiB, or 267 million objects

// A place in the ledger, in units of 8 bytes. 0 is "none".
using Ref = std::uint32_t;
inline constexpr std::size_t kRefBytes = 8;
inline constexpr Ref kRefsPerBlock = kBlockBytes / kRefBytes;

enum class BlockType : std::uint32_t {
  unused,
  heap,
  records,
  counters,
  modules,
  errors,
  sites,
  tallies,
  failed_allocations,
  trends,
  labels,
  cells,
};
inline constexpr std::size_t kBlockTypeCount = 12;

// Starts every block but the first. Entries of one type follow it.
struct alignas(64) BlockHeader {
  BlockType type;
  std::uint32_t used;  // bytes of published entries
};
inline constexpr std::size_t kBlockRoom = kBlockBytes - sizeof(BlockHeader);

// Text and stacks are runs of bytes in heap blocks: this, and then the bytes.
struct alignas(kRefBytes) Blob {
  std::uint32_t size;
};
inline constexpr std::size_t kMaxBlobBytes = kBlockRoom - sizeof(Blob);

// Returns the stored copy. The blob must have the room.
inline std::string_view fill(Blob& blob, std::string_view bytes) {
  blob.size = static_cast<std::uint32_t>(bytes.size());
  char* stored = reinterpret_cast<char*>(&blob + 1);
  return {stored, bytes.copy(stored, bytes.size())};
}

// A stack is a blob of these, innermost first: a module's number (from 1, in order of entry) above a return address
// relative to that module. Number 0 is code in no module, with its absolute address.
using PackedFrame = std::uint64_t;
inline constexpr int kFrameOffsetBits = arch::kAddressBits;
inline constexpr std::uint64_t kFrameOffsetMask = (std::uint64_t{1} << kFrameOffsetBits) - 1;
inline constexpr std::size_t kMaxModules = 0xffff;

// Or it is this, which its size tells. One native stack serves many Python stacks, so they are stored apart.
// A Python stack is a blob of Refs, innermost first, each to the text "line NUL function NUL file".
struct JoinedStack {
  Ref native = 0;
  Ref python = 0;
  Ref padding = 0;

  bool operator==(const JoinedStack&) const = default;
};
static_assert(sizeof(JoinedStack) % sizeof(PackedFrame) != 0);
// On a Python frame's Ref, which never needs this bit: it is the outermost that one call of the interpreter's loop ran.
inline constexpr Ref kIsEntryFrame = Ref{1} << 31;

// An object's name is a text, which a NUL and the object's label may follow, and then a NUL and its holder in Python.
// The Ref has this bit if the text is only a NUL and a label, so that a reader can group objects without reading it.
inline constexpr Ref kIsOnlyLabel = Ref{1} << 31;

// One of the first few labels under which calls from a stack had this outcome.
struct alignas(kRefBytes) SampledLabel {
  enum class Outcome : std::uint8_t { created, failed };

  Ref stack = 0;
  Ref label = 0;
  Outcome outcome{};
};

// Python's frames in this file are in the notebook's cell of this name. A later entry replaces an earlier one.
struct Cell {
  Ref file;
  Ref name;
};

struct Module {
  Ref path;
  Ref build_id;
};

// A record's version is its generation, which counts the objects that it has held, and a state.
enum class State : std::uint32_t {
  free,
  live,
  retiring,  // its release is with the driver, and may yet fail
  dead,      // released, and remembered for lifetime errors
};
constexpr State state_of(std::uint32_t version) { return static_cast<State>(version & 3); }
constexpr std::uint32_t with_state(std::uint32_t version, State state) {
  return (version & ~3U) | static_cast<std::uint32_t>(state);
}
constexpr std::uint32_t next_generation(std::uint32_t version) { return with_state(version + 4, State::free); }

// Names one object for ever, although both its address and its record get reused.
struct Link {
  Ref record = 0;
  std::uint32_t version = 0;  // the one that it had while live

  explicit operator bool() const { return record != 0; }
  bool operator==(const Link&) const = default;
};

inline constexpr std::uint8_t kNoDevice = 0xff;

inline constexpr std::uint32_t kMarkMask = UINT32_MAX >> 5;

// What another object is to this one.
enum class Relation : std::uint8_t {
  made_for,         // of a Level Zero object: the SYCL object that the runtime made it for, or was given it for
  physical_memory,  // of a mapping
  reserve_of,       // of memory: the pool that carves blocks from it
  queue,            // of a SYCL event
  first_buffer,     // of a SYCL queue: a buffer that was first used on it
  latest_event,     // of a SYCL queue: that of its latest barrier or, if it is in order, of its latest command
  dependent,        // of a SYCL event: the latest event from another line that waits for it
  // The reader works these out.
  block,    // of a reserve: a live block in it
  mapping,  // of a reserve's physical memory
};

// It holds facts only. What they mean for a verdict is decided in src/ownership.
struct Object {
  std::uint64_t value = 0;
  std::uint64_t bytes = 0;  // of a pool: the most parts of its reserve that have had a block at once
  Link parent;              // the object that the call made it in
  Link related;             // as `relation` says
  Ref stack = 0;
  Ref name = 0;
  std::uint32_t mark : 27 = 0;  // the latest zeleak_mark when it was made
  bool ignored : 1 = false;
  bool by_runtime : 1 = false;          // a Level Zero object that SYCL made for itself, or was given
  bool with_scratch : 1 = false;        // the memory of a reduction or a stream, or its command's event or queue
  bool awaited_by_runtime : 1 = false;  // a SYCL event that one of the runtime's own threads has waited for
  bool in_order : 1 = false;            // a SYCL queue
  FunctionId function{};
  Kind kind{};
  std::uint8_t device = kNoDevice;

  // No object needs two of these, so they share a field.
  [[nodiscard]] Relation relation() const {
    if (kind == Kind::virtual_mapping) return Relation::physical_memory;
    if (kind == Kind::sycl_event) return Relation::queue;
    if (kind == Kind::sycl_queue) return Relation::first_buffer;
    return by_runtime ? Relation::made_for : Relation::reserve_of;
  }
  // Queues and events have a second link, in the place of the size that they lack.
  [[nodiscard]] bool has_link_for_size() const { return kind == Kind::sycl_queue || kind == Kind::sycl_event; }
  [[nodiscard]] bool keeps_in_size(Relation wanted) const {
    return has_link_for_size() && wanted == (kind == Kind::sycl_queue ? Relation::latest_event : Relation::dependent);
  }

  // No link, and no change, for a relation that it cannot have.
  [[nodiscard]] Link get(Relation wanted) const {
    if (keeps_in_size(wanted)) return std::bit_cast<Link>(bytes);
    return wanted == relation() ? related : Link{};
  }
  void set(Relation wanted, Link link) {
    if (keeps_in_size(wanted)) bytes = std::bit_cast<std::uint64_t>(link);
    if (wanted == relation()) related = link;
  }

  bool operator==(const Object&) const = default;
};

struct alignas(64) Record {
  std::uint32_t version;
  Ref next;  // in its hash chain or free list
  // While it is live, the references that it has beside the first, or else the Tally that has its bytes. Afterwards,
  // the stack of its release.
  std::uint32_t extra;
  std::uint32_t thread : 31;  // that made it, in order of their first calls
  std::uint32_t is_in_history : 1;
  Object object;
};
static_assert(sizeof(Record) == 64);

// What the program itself has called. It is the clock for growth, and runs only while that is followed.
struct Calls {
  std::uint64_t creates = 0;
  std::uint64_t commands = 0;
  std::uint64_t releases = 0;

  // Releases do not count, so that a program that is cleaning up has ended.
  [[nodiscard]] std::uint64_t progress() const { return creates + commands; }
};

// One for each thread, so that counting shares no cache line. A later thread takes over those of one that ended.
struct alignas(64) Counters {
  Calls clock;
  PerKind created;
  PerKind destroyed;
  PerFunction calls;
  PerFunction logs;
};

// What a pointer is to its command.
enum class Operand : std::uint8_t { memory, source, destination, argument };

// A command's use of an allocation, in bytes.
struct MemoryAccess {
  std::int64_t offset = 0;
  std::uint64_t size = 0;  // 0 for a kernel's argument
  std::uint64_t allocated = 0;
  Ref kernel = 0;  // its name, if the command is one
  std::uint16_t argument = 0;
  Operand operand{};
};

// What the simulator saw of an access, beyond that.
struct SeenAccess {
  std::array<std::uint64_t, 3> work_item{};
  Ref kernel_stack = 0;  // like a Python stack
  std::uint8_t is_seen = 0;
  std::uint8_t is_write = 0;
  channel::Problem problem{};
  channel::By by{};
  // The command that it conflicts with.
  Ref earlier_kernel = 0;
  channel::By earlier_by{};
  std::uint8_t earlier_is_write = 0;
};

// Whether a rule or the baseline accepts an error, once the library has asked the command.
enum class Acceptance : std::uint8_t { unknown, open, accepted };

// Repeats at one call site only count up.
struct Error {
  std::uint64_t count = 0;
  Ref stack = 0;
  Ref created_stack = 0;
  Ref destroyed_stack = 0;  // for parent-destroyed-first, the parent's
  Ref submitted_stack = 0;
  FunctionId function{};
  FindingType type{};
  Kind kind{};
  Acceptance acceptance = Acceptance::unknown;
  MemoryAccess access;  // of the first; all 0 for an error that is not about a pointer
  SeenAccess seen;
  std::uint32_t mark = 0;  // the latest zeleak_mark when it last happened

  [[nodiscard]] FindingType gate_type() const { return gate_type_of(type, seen.is_seen != 0); }
};

// For the sweep: which calls of a function, counted from 1, were the first two from one stack.
struct SweepSite {
  std::uint64_t first_call;
  std::uint64_t second_call;  // 0: it did not repeat
  Ref stack;
  FunctionId function;
};

struct Quantity {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
};

enum class MemoryRole : std::uint8_t {
  program,
  runtime,   // Level Zero's memory that SYCL has for itself
  slab,      // the same, taken to serve an allocation of SYCL's
  unplaced,  // a higher layer's, with no known place in the driver's memory
};

// What allocations must have in common to be summed.
struct MemorySite {
  Ref stack = 0;
  Ref pool = 0;        // the name of the pool whose blocks they are
  Ref reserve_of = 0;  // and of the one that carves blocks from them
  FunctionId function{};
  Kind kind{};
  std::uint8_t device = kNoDevice;  // none is host memory
  MemoryRole role = MemoryRole::program;
  std::uint8_t is_reserve = 0;

  auto operator<=>(const MemorySite&) const = default;  // NOLINT(modernize-use-nullptr): it has no pointer
};

// A new peak copies nothing. Instead a tally saves what it held when it first changes after one. The fields are
// written from the third to the first, and a reader copies them in the opposite order.
struct alignas(64) Tally {
  Quantity now;
  std::uint64_t saved_for = 0;  // the peak of its device, which only rises
  Quantity saved;
  MemorySite site;
  std::uint32_t is_listed : 1 = 0;  // these three as tracking/usage/peaks.hpp has them
  std::uint32_t watch : 27 = 0;
  std::uint32_t account : 4 = 0;

  [[nodiscard]] Quantity at(std::uint64_t peak) const { return saved_for == peak ? saved : now; }
};
static_assert(sizeof(Tally) == 64);

enum class Usage : std::uint8_t {
  used,
  idle,  // in the pool that the site names, or in SYCL's
  rest,  // of sites that are too many to list
};

// A share of the driver's memory, in terms of the highest layer.
struct MemoryUse {
  MemorySite site;
  Usage usage = Usage::used;
  Quantity amount;
};

// The creates at one call site that failed for lack of memory.
struct FailedAllocation {
  std::uint64_t failures = 0;
  std::uint64_t made_good = 0;  // of those, by a retry
  // Of the first that was not.
  std::uint64_t bytes = 0;
  std::array<MemoryUse, 32> holders{};
  std::array<char, 512> label{};
  MemorySite site;
};

// What one site has held just after each of its creates, in windows of equal progress.
struct Trend {
  struct Window {
    Calls calls;     // at its first create
    Quantity floor;  // with a count of 0 if it has none
  };

  MemorySite site;
  std::uint64_t width = 0;  // 0 while the windows are being merged
  Calls latest;             // at the latest create
  Quantity highest;
  Quantity highest_at;  // the progress at which each was first reached
  std::array<Window, 64> windows{};
};

enum class NoteType : std::uint8_t { unused, note, gap };

struct Note {
  NoteType type;
  std::array<char, 447> text;
};

// Of kernels, on a simulator that checks accesses.
struct Launches {
  std::uint64_t checked = 0;
  std::uint64_t unchecked = 0;
  std::uint64_t partial = 0;  // of the checked ones, those whose bytes were not all recorded
};

// What zeleak's Python module has said as the interpreter ended.
enum class PythonAtExit : std::uint8_t {
  not_asked,
  frees_all,
  keeps_some,  // it has daemon threads or frozen objects
};

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t catalogue_hash;
  std::uint32_t blocks;

  std::int32_t pid;
  std::uint64_t start_ticks;
  std::int64_t start_time;
  std::int32_t rank;  // -1: none
  Ref host;
  Ref command;  // each word ends with a NUL

  std::uint8_t layers;     // a bit for each that is traced
  std::uint8_t is_forked;  // from a traced process, whose objects it may hold
  std::uint8_t is_worker;  // forked from any process, with no exec since
  std::uint8_t found_driver;
  std::uint8_t exited;  // through exit(), with this status
  std::uint8_t exit_status;
  // A gap, too: a signal handler made a call while its thread was in the tracer, where no lock can be taken to note it.
  std::uint8_t reentered;

  // The latest mark at which SYCL has put off the release of a buffer that the program dropped. Which one is not known.
  std::uint32_t buffer_kept_at;
  std::uint32_t widest_runtime_wait;  // the most events that one of SYCL's own threads has waited for in one call
  Ref exit_stack;                     // of the call of exit(), in a process that has had a SYCL context
  // Threads beside the main one that have made a call from Python, and had not ended when the interpreter began to.
  std::int32_t python_threads;
  PythonAtExit python_at_exit;

  // The call that `fail` made fail, once it has.
  std::uint8_t injected;
  FunctionId injected_function;
  Ref injected_stack;
  std::uint64_t injected_call;

  Quantity freed_while_exported;
  Launches launches;
  std::array<MemoryUse, 32> watched;  // the largest sites at the peak of the latest watch that was asked about

  // The most bytes that the process has had from the driver, by the number of the device.
  alignas(64) std::array<std::uint64_t, kNoDevice + 1> peaks;

  // A gap, too: why the file could not grow. Later blocks are private, so a Ref may lead beyond those that are here.
  std::array<char, 448> why_full;

  // Here, not in the heap, where there may be no room.
  std::array<Note, 16> notes;
};
static_assert(sizeof(Header) <= kBlockBytes);

}  // namespace zeleak::ledger
