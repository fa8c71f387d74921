// One row of the catalogue: all that the tracer knows about a function.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "api/kinds.hpp"
#include "arch/x86_64/calling_convention.hpp"

namespace zeleak {

using arch::kNoWord;
using arch::Word;

enum class FunctionId : std::uint16_t;

enum class Role : std::uint8_t {
  acquire,
  release,
  retain,            // adds a reference
  use,               // only takes handles
  lend,              // returns a handle that the caller does not own
  begin_capture,     // starts recording a command list into a graph
  translate,         // returns the driver's value for one of the loader's
  init,              // finds the drivers
  shut_down,         // tells the loader that the drivers have gone
  list_devices,      // numbers the devices
  lookup_extension,  // returns a driver function by name
  lookup_npu_table,  // returns a table of the NPU driver's functions, by a name in a struct
  fill_table,        // returns a table of functions
  hand_on,           // of SYCL: the Level Zero objects that it makes are the program's
  announce_scratch,  // of SYCL: the command that is being put together has memory of the runtime's own
  drop_buffer,       // of SYCL: the program lets go of a copy of a buffer
  report_tensor,     // of PyTorch: a block was handed out, taken back or refused
};

constexpr bool changes_lifetime(Role role) { return role == Role::acquire || role == Role::release; }

// What one argument means to the tracer. All but `u32`, `u64`, `pair`, `blob`, `bytes` and `height` are pointers.
enum class Meaning : std::uint8_t {
  pointer,
  u32,
  u64,
  pair,     // a struct of 12 or 16 bytes of integers, by value
  blob,     // 64 bytes by value
  handle,   // a tracked object that the call uses
  handles,  // an array of those
  parent,   // a tracked object that the new one belongs to; in a release, the context that it goes through
  device,
  out,      // receives the object
  value,    // is the object
  count,    // in: the room in `out`; out: how many objects it received
  log_out,  // receives a build log, also when the call fails
  bytes,
  kernel_desc,    // names the kernel
  physical_desc,  // holds the size
  host_desc,      // may chain the real size of mapped system memory
  // Only in SYCL's rows.
  height,       // how many times `bytes` the object has
  event_out,    // receives the command's event, unless it is null
  native,       // the Level Zero object that the new one wraps
  native_desc,  // says whether the new one takes that over
  queue_desc,   // says whether the queue is in order
  kernel_name,
};

// What a row may have beside its arguments.
namespace feature {

using Set = std::uint8_t;
inline constexpr Set in_table = 1 << 0;         // it has a slot in the loader's dispatch tables
inline constexpr Set may_return_live = 1 << 1;  // a value that is already live is that same object, not a second one

inline constexpr Set launches = 1 << 2;  // a kernel
inline constexpr Set is_barrier = 1 << 3;
inline constexpr Set takes_commands = 1 << 4;  // it makes a list or queue, whose descriptor says how they are ordered
}  // namespace feature

// All commands have one title, so that a baseline holds when a release changes the function behind a submit.
inline constexpr std::string_view kSubmit = "sycl::queue::submit";

inline constexpr std::size_t kMaxArguments = 24;

struct Argument {
  Meaning meaning = Meaning::pointer;
  Kind kind{};                 // of a handle, handles, a parent or a log
  std::uint8_t count_arg = 0;  // of handles: the argument that holds their number
  Word word = kNoWord;
};

// Its size is a power of two, so a shift leads from a row's number to its address.
struct alignas(256) Function {
  FunctionId id{};
  Role role{};
  Layer layer = Layer::level_zero;
  Kind kind{};
  bool exported = false;  // false: only zeDriverGetExtensionFunctionAddress offers it

  std::uint8_t arity = 0;
  Word stack_words = 0;
  feature::Set features = 0;
  bool is_plain = false;  // its calls may take the fast path (tracking/level_zero/fast_path.hpp)

  // Where the arguments with a meaning are, so that a call needs no search.
  Word subject = kNoWord;  // `out` or `value`
  Word parent = kNoWord;
  Word device = kNoWord;
  Word count = kNoWord;
  Word log = kNoWord;
  Word size = kNoWord;  // `bytes`
  Word descriptor = kNoWord;
  Word height = kNoWord;
  Word event = kNoWord;
  Word native = kNoWord;
  Word key = 0;  // what tells this call from another of the same kind
  Kind parent_kind{};
  Kind log_kind{};
  Meaning descriptor_meaning = Meaning::pointer;
  bool subject_is_out = false;
  std::uint32_t used_handles = 0;  // a bit for each argument that is a `handle` or `handles`
  Argument arguments[kMaxArguments]{};

  char name[80]{};
  char title[34]{};  // what its users call it, if that is not its name

  // Of a SYCL row: the releases in which the function, if they have it, has these arguments.
  SyclRelease first_release = kSyclReleases[0];
  SyclRelease last_release = kSyclReleases[std::size(kSyclReleases) - 1];

  // Its place in the loader's dispatch tables, which exists from spec 1.`since_minor` on.
  FunctionId table{};
  std::uint8_t slot = 0;
  std::uint8_t since_minor = 0;

  std::uint8_t table_order = 0;  // nonzero: the loader's balance table always lists it, in this order within its group

  [[nodiscard]] constexpr bool has(feature::Set wanted) const { return (features & wanted) != 0; }

  // It yields the graph that the command list in its first argument is capturing into.
  [[nodiscard]] constexpr bool yields_capture() const {
    return kind == Kind::graph && arguments[0].kind == Kind::command_list;
  }

  [[nodiscard]] constexpr Function at(FunctionId getter, std::uint8_t index, std::uint8_t minor = 0) const {
    Function row = *this;
    row.features |= feature::in_table;
    row.table = getter;
    row.slot = index;
    row.since_minor = minor;
    return row;
  }
  [[nodiscard]] constexpr Function listed(std::uint8_t order = 1) const {
    Function row = *this;
    row.table_order = order;
    return row;
  }
  [[nodiscard]] constexpr Function with(feature::Set more) const {
    Function row = *this;
    row.features |= more;
    return row;
  }
  [[nodiscard]] constexpr Function unless_live() const { return with(feature::may_return_live); }
  [[nodiscard]] constexpr Function called(std::string_view text) const {
    Function row = *this;
    std::copy(text.begin(), text.end(), row.title);
    row.title[text.size()] = '\0';
    return row;
  }
  [[nodiscard]] constexpr Function from(SyclRelease release) const {
    Function row = *this;
    row.first_release = release;
    return row;
  }
  [[nodiscard]] constexpr Function until(SyclRelease release) const {
    Function row = *this;
    row.last_release = release;
    return row;
  }
  // For a row that only uses handles. Any other is of the layer of its kind.
  [[nodiscard]] constexpr Function in(Layer its_layer) const {
    Function row = *this;
    row.layer = its_layer;
    return row;
  }
  // The last step in writing a row.
  [[nodiscard]] constexpr Function named(FunctionId its_id, std::string_view text, bool is_export) const {
    Function row = *this;
    std::copy(text.begin(), text.end(), row.name);
    row.name[text.size()] = '\0';  // does not compile if the name is too long
    row.id = its_id;
    row.exported = is_export;
    row.is_plain = has_only_what_the_fast_path_handles();
    return row;
  }

 private:
  // Each list says what is allowed, so that whatever is added to rows or kinds later takes the slow path.
  [[nodiscard]] constexpr bool has_only_what_the_fast_path_handles() const {
    constexpr feature::Set kFeatures = feature::in_table;
    constexpr trait::Set kTraitsForReportsOrParents = trait::on_device | trait::outlives_children |
                                                      trait::may_outlive_parent | trait::covers_children |
                                                      trait::holds_everything;
    const auto has_only = [&](auto... meanings) {
      return std::all_of(arguments, arguments + arity, [&](const Argument& argument) {
        const Meaning is = argument.meaning;
        return is == Meaning::pointer || is == Meaning::u32 || is == Meaning::u64 || is == Meaning::pair ||
               is == Meaning::blob || ((is == meanings) || ...);
      });
    };
    if (layer != Layer::level_zero || (features & ~kFeatures) != 0) return false;
    const bool is_plain_kind = (row_of(kind).traits & ~kTraitsForReportsOrParents) == 0;
    switch (role) {
      case Role::acquire:
        return is_plain_kind && parent != kNoWord && subject != kNoWord &&
               has_only(Meaning::parent, Meaning::device, Meaning::out);
      case Role::release:
        return is_plain_kind && has_only(Meaning::value);
      case Role::use:
        return has_only(Meaning::handle, Meaning::handles);
      default:
        return false;
    }
  }
};

static_assert(sizeof(Function) == 256);

}  // namespace zeleak
