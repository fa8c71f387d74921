// The shape of one row of the catalogue, and the words in which rows are written.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "api/kinds.hpp"

namespace zeleak {

enum class FunctionId : std::uint16_t;

enum class Role : std::uint8_t {
  acquire,
  release,
  use,               // only takes handles
  lend,              // returns a handle that the caller does not own
  begin_capture,     // starts recording a command list into a graph
  translate,         // returns the driver's value for one of the loader's
  init,              // finds the drivers
  shut_down,         // tells the loader that the drivers have gone
  list_devices,      // numbers the devices
  lookup_extension,  // returns a driver function by name
  fill_table,        // returns a table of functions
};

// What one argument means to the tracer. All but `u32`, `u64`, `pair`, `blob` and `bytes` are pointers.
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
};

// A call is seen as an array of 64-bit words: the six argument registers, the caller's rbp, the return address, and
// then the arguments on the stack (System V x86-64).
using Word = std::int8_t;
inline constexpr Word kNoWord = -1;
inline constexpr Word kRegisterWords = 6;
inline constexpr Word kFramePointerWord = 6;
inline constexpr Word kReturnAddressWord = 7;
inline constexpr Word kFirstStackWord = 8;
inline constexpr Word kMaxStackWords = 8;
inline constexpr Word kBlobWords = 8;

struct Argument {
  Meaning meaning = Meaning::pointer;
  Kind kind{};                 // of a handle, handles or a parent
  std::uint8_t count_arg = 0;  // of handles: the argument that holds their number
  Word word = kNoWord;
};

struct Function {
  char name[96]{};
  Role role{};
  Kind kind{};
  bool exported = false;  // false: only zeDriverGetExtensionFunctionAddress offers it

  std::uint8_t arity = 0;
  Word stack_words = 0;
  Argument arguments[kRegisterWords + kMaxStackWords]{};

  // Where the arguments with a meaning are, so that a call needs no search.
  Word subject = kNoWord;  // `out` or `value`
  Word parent = kNoWord;
  Word device = kNoWord;
  Word count = kNoWord;
  Word log = kNoWord;
  Word size = kNoWord;  // `bytes`
  Word descriptor = kNoWord;
  Word key = 0;  // what tells this call from another of the same kind
  Kind parent_kind{};
  Meaning descriptor_meaning = Meaning::pointer;
  bool subject_is_out = false;
  std::uint16_t used_handles = 0;  // a bit for each argument that is a `handle` or `handles`
  // It creates one object under a parent or releases one, with no size, name, log or other handle; or it only uses.
  bool is_plain = false;

  bool may_return_live = false;  // a value that is already live is that same object, not a second one

  // Its place in the loader's dispatch tables, which exists from spec 1.`since_minor` on.
  bool in_table = false;
  FunctionId table{};
  std::uint8_t slot = 0;
  std::uint8_t since_minor = 0;

  std::uint8_t table_order = 0;  // nonzero: the loader's balance table always lists it, in this order within its group

  // It yields the graph that the command list in its first argument is capturing into.
  [[nodiscard]] constexpr bool yields_capture() const {
    return kind == Kind::graph && arguments[0].kind == Kind::command_list;
  }

  [[nodiscard]] constexpr Function at(FunctionId getter, std::uint8_t index, std::uint8_t minor = 0) const {
    Function row = *this;
    row.in_table = true;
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
  [[nodiscard]] constexpr Function unless_live() const {
    Function row = *this;
    row.may_return_live = true;
    row.is_plain = false;
    return row;
  }
  [[nodiscard]] constexpr Function named(std::string_view text, bool is_export) const {
    Function row = *this;
    std::copy(text.begin(), text.end(), row.name);
    row.name[text.size()] = '\0';  // does not compile if the name is too long
    row.exported = is_export;
    return row;
  }
};

namespace row_words {

inline constexpr Argument ptr{Meaning::pointer};
inline constexpr Argument u32{Meaning::u32};
inline constexpr Argument u64{Meaning::u64};
inline constexpr Argument pair{Meaning::pair};
inline constexpr Argument blob{Meaning::blob};
inline constexpr Argument device{Meaning::device};
inline constexpr Argument out{Meaning::out};
inline constexpr Argument value{Meaning::value};
inline constexpr Argument count{Meaning::count};
inline constexpr Argument log_out{Meaning::log_out};
inline constexpr Argument bytes{Meaning::bytes};
inline constexpr Argument kernel_desc{Meaning::kernel_desc};
inline constexpr Argument physical_desc{Meaning::physical_desc};
inline constexpr Argument host_desc{Meaning::host_desc};
inline constexpr Argument in_context{Meaning::parent, Kind::context};
constexpr Argument parent(Kind kind) { return {Meaning::parent, kind}; }
constexpr Argument handle(Kind kind) { return {Meaning::handle, kind}; }
constexpr Argument handles(Kind kind, std::uint8_t count_arg) { return {Meaning::handles, kind, count_arg}; }

constexpr void note_meaning(Function& row, const Argument& argument) {
  switch (argument.meaning) {
    case Meaning::out:
    case Meaning::value:
      row.subject = argument.word;
      row.subject_is_out = argument.meaning == Meaning::out;
      break;
    case Meaning::parent:
      row.parent = argument.word;
      row.parent_kind = argument.kind;
      break;
    case Meaning::device:
      row.device = argument.word;
      break;
    case Meaning::count:
      row.count = argument.word;
      break;
    case Meaning::log_out:
      row.log = argument.word;
      break;
    case Meaning::bytes:
      row.size = argument.word;
      break;
    case Meaning::kernel_desc:
    case Meaning::physical_desc:
    case Meaning::host_desc:
      row.descriptor = argument.word;
      row.descriptor_meaning = argument.meaning;
      break;
    case Meaning::handle:
    case Meaning::handles:
      row.used_handles |= static_cast<std::uint16_t>(1U << row.arity);
      break;
    default:
      break;
  }
}

using Arguments = std::initializer_list<Argument>;

constexpr Function plays(Role role, Arguments arguments, Kind kind = {}) {
  Function row{.role = role, .kind = kind};
  Word registers = 0;
  for (Argument argument : arguments) {
    Word words = argument.meaning == Meaning::pair ? 2 : 1;
    if (argument.meaning == Meaning::blob) words = kBlobWords;
    // An argument goes on the stack whole if the registers that are left cannot hold all of it.
    const bool fits = registers + words <= kRegisterWords;
    Word& used = fits ? registers : row.stack_words;
    argument.word = static_cast<Word>(fits ? used : kFirstStackWord + used);
    used = static_cast<Word>(used + words);
    note_meaning(row, argument);
    row.arguments[row.arity++] = argument;
  }
  if (row.subject != kNoWord || row.log != kNoWord) row.key = row.subject != kNoWord ? row.subject : row.log;
  const bool has_no_extras = row.size == kNoWord && row.descriptor == kNoWord && row.log == kNoWord &&
                             row.count == kNoWord && row.used_handles == 0 && !is_address_range(kind);
  row.is_plain =
      role == Role::use || (has_no_extras && role == (row.parent != kNoWord ? Role::acquire : Role::release));
  return row;
}

constexpr Function acquires(Kind kind, Arguments arguments) { return plays(Role::acquire, arguments, kind); }
constexpr Function releases(Kind kind, Arguments arguments = {value}) { return plays(Role::release, arguments, kind); }
// With no `out`, the handle is the function's return value.
constexpr Function lends(Kind kind, Arguments arguments) { return plays(Role::lend, arguments, kind); }
constexpr Function uses(Arguments arguments) { return plays(Role::use, arguments); }
constexpr Function fills_table() { return plays(Role::fill_table, {u32, ptr}); }

}  // namespace row_words
}  // namespace zeleak
