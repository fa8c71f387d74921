// The words in which the rows of the catalogue are written.
#pragma once

#include <initializer_list>

#include "api/row.hpp"

namespace zeleak::row_words {

inline constexpr Argument ptr{Meaning::pointer};
inline constexpr Argument u32{Meaning::u32};
inline constexpr Argument u64{Meaning::u64};
inline constexpr Argument pair{Meaning::pair};
inline constexpr Argument blob{Meaning::blob};
inline constexpr Argument device{Meaning::device};
inline constexpr Argument out{Meaning::out};
inline constexpr Argument value{Meaning::value};
inline constexpr Argument count{Meaning::count};
inline constexpr Argument bytes{Meaning::bytes};
inline constexpr Argument kernel_desc{Meaning::kernel_desc};
inline constexpr Argument physical_desc{Meaning::physical_desc};
inline constexpr Argument host_desc{Meaning::host_desc};
inline constexpr Argument height{Meaning::height};
inline constexpr Argument event_out{Meaning::event_out};
inline constexpr Argument native{Meaning::native};
inline constexpr Argument native_desc{Meaning::native_desc};
inline constexpr Argument queue_desc{Meaning::queue_desc};
inline constexpr Argument kernel_name{Meaning::kernel_name};
inline constexpr Argument in_context{Meaning::parent, Kind::context};
inline constexpr Argument in_sycl_context{Meaning::parent, Kind::sycl_context};
inline constexpr Argument on_queue{Meaning::parent, Kind::sycl_queue};
constexpr Argument parent(Kind kind) { return {Meaning::parent, kind}; }
constexpr Argument log_out(Kind kind) { return {Meaning::log_out, kind}; }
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
      row.log_kind = argument.kind;
      break;
    case Meaning::bytes:
      row.size = argument.word;
      break;
    case Meaning::height:
      row.height = argument.word;
      break;
    case Meaning::event_out:
      row.event = argument.word;
      break;
    case Meaning::native:
      row.native = argument.word;
      break;
    case Meaning::native_desc:
    case Meaning::queue_desc:
    case Meaning::kernel_name:
    case Meaning::kernel_desc:
    case Meaning::physical_desc:
    case Meaning::host_desc:
      row.descriptor = argument.word;
      row.descriptor_meaning = argument.meaning;
      break;
    case Meaning::handle:
    case Meaning::handles:
      row.used_handles |= 1U << row.arity;
      break;
    default:
      break;
  }
}

using Arguments = std::initializer_list<Argument>;

constexpr Word words_of(Meaning meaning) {
  constexpr Word kBlobWords = 8;
  if (meaning == Meaning::blob) return kBlobWords;
  return meaning == Meaning::pair ? 2 : 1;
}

template <class List = Arguments>
constexpr Function plays(Role role, const List& arguments, Kind kind = {}) {
  Function row{.role = role, .layer = layer_of(kind), .kind = kind};
  arch::ArgumentLayout layout;
  for (Argument argument : arguments) {
    argument.word = layout.place(words_of(argument.meaning));
    note_meaning(row, argument);
    row.arguments[row.arity++] = argument;
  }
  row.stack_words = layout.stack_words();
  // A call is told from others by its object; failing that by its log; and failing that by its first argument.
  if (row.log != kNoWord) row.key = row.log;
  if (row.subject != kNoWord) row.key = row.subject;
  return row;
}

constexpr Function acquires(Kind kind, Arguments arguments) { return plays(Role::acquire, arguments, kind); }
constexpr Function releases(Kind kind, Arguments arguments = {value}) { return plays(Role::release, arguments, kind); }
// With no `out`, the handle is the function's return value.
constexpr Function lends(Kind kind, Arguments arguments) { return plays(Role::lend, arguments, kind); }
constexpr Function uses(Arguments arguments) { return plays(Role::use, arguments); }
constexpr Function fills_table() { return plays(Role::fill_table, {u32, ptr}); }

constexpr Function retains(Kind kind) { return plays(Role::retain, {value}, kind); }
// No argument is read, so it suits every release.
constexpr Function hands_on() { return plays(Role::hand_on, {}); }

// A call with this many arguments, which only api/commands.cpp gives a meaning.
constexpr Function takes(std::uint8_t arity) {
  const std::array<Argument, kMaxArguments> arguments{};
  return plays(Role::use, std::span(arguments).first(arity));
}

// A command with this many arguments: the queue first, and at the end the events to wait for and its own.
constexpr Function enqueues(std::uint8_t arity) {
  std::array<Argument, kMaxArguments> arguments{on_queue};
  const auto number_of_waits = static_cast<std::uint8_t>(arity - 3);
  arguments[number_of_waits] = u32;
  arguments[arity - 2U] = handles(Kind::sycl_event, number_of_waits);
  arguments[arity - 1U] = event_out;
  return plays(Role::acquire, std::span(arguments).first(arity), Kind::sycl_event).called(kSubmit);
}

}  // namespace zeleak::row_words
