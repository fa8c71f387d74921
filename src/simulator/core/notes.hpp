// What the simulator could not do. Under `zeleak run` each note is a line in a file, from which the report takes it;
// elsewhere it goes to stderr. A process makes each note once. All need the lock.
#pragma once

#include <string>
#include <string_view>

namespace zesim {

void note(const std::string& text);
void note_lacking(std::string_view what);
// It matters only if the program then fails, which the command alone can know.
void note_skipped_kernel();

}  // namespace zesim
