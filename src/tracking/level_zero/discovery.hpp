// Calls that create nothing, but tell of drivers, devices, borrowed handles and second values. Each is for one role,
// after the call has returned.
#pragma once

#include "tracking/core/call.hpp"
#include "tracking/core/ledger_writer.hpp"

namespace zeleak::tracking {

void note_lent(LedgerWriter& writer, const Call& call);
void note_capture(LedgerWriter& writer, const Call& call);
void note_translation(LedgerWriter& writer, const Call& call);
void note_drivers(LedgerWriter& writer, const Call& call);
void note_devices(LedgerWriter& writer, const Call& call);
// Notes what the program may now create unseen.
void note_extension(LedgerWriter& writer, const Call& call);

}  // namespace zeleak::tracking
