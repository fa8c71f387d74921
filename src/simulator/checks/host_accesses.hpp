// Catches the host's accesses to device memory and to freed memory, which both raise SIGSEGV.
#pragma once

namespace zesim {

// Where accesses are checked, puts the simulator's handler in front of the program's, which still gets every other
// fault. A program may install its own at any time, so this is called again with each allocation, free and command. It
// needs the lock.
void watch_host_accesses();

}  // namespace zesim
