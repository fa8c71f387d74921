// Puts Python's frames among the native ones, and says which frames of such a stack are not the user's.
#pragma once

#include <span>

#include "ledger/read/snapshot.hpp"
#include "symbols/frame.hpp"

namespace zeleak {

// Of a native frame.
bool is_in_interpreter(const Frame& frame);

// Each goes just inside the frame of the interpreter's loop that ran it.
Stack with_python_frames(Stack native, std::span<const ledger::SourceFrame> python);

// Sets `part_of` of each frame. A stack with no Python frame is left alone, so that its fingerprint does not change.
void mark_pythons_parts(Stack& stack);

// The stack as it would be with `python` off.
Stack without_python_frames(Stack stack);

}  // namespace zeleak
