// Calls that create nothing, but tell of drivers, devices, borrowed handles and second values. Each is for one role,
// after the call has returned.
#pragma once

#include "tracking/core/call.hpp"
#include "tracking/core/recorder.hpp"

namespace zeleak::tracking {

void note_lent(Recorder& recorder, const Call& call);
void note_capture(Recorder& recorder, const Call& call);
void note_translation(Recorder& recorder, const Call& call);
void note_drivers(Recorder& recorder, const Call& call);
void note_devices(Recorder& recorder, const Call& call);
// Notes what the program may now create unseen.
void note_extension(Recorder& recorder, const Call& call);

}  // namespace zeleak::tracking
