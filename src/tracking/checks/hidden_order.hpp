// The notes that say which work the check of commands in flight has had to leave out.
#pragma once

#include "api/commands.hpp"
#include "ledger/write/journal.hpp"

namespace zeleak::tracking {

// After a call with this action has hidden the order of some work.
inline void note_hidden_order(ledger::Journal& journal, Action action) {
  const auto note = [&](std::string_view work) {
    journal.note(ledger::NoteType::note, std::string("released-in-flight is not checked for ").append(work));
  };
  if (action == Action::share_event) note("commands that signal a shared event, since others may wait for it unseen");
  if (action == Action::wait_on_memory) note("commands that use memory which another command waits on");
  if (action == Action::begin_capture) note("commands that were captured into a graph, or that such a graph waits for");
  if (action == Action::mutate_list) note("a command list that was changed in place, or has over 16,384 commands");
}

}  // namespace zeleak::tracking
