// Calls that create nothing, but tell of drivers, devices, borrowed handles and further functions.
#pragma once

#include "preload/call.hpp"

namespace zeleak::preload {

class Thread;

// After the call has returned.
void discover(Thread& thread, const Call& call);

}  // namespace zeleak::preload
