// All that libzeleak.so and the zeleak command tell each other, beside the ledger itself and the options' variables.
#pragma once

#include <string_view>

namespace zeleak {

// Exit statuses: of the command, and of a process that gates itself.
inline constexpr int kStatusFindings = 23;
inline constexpr int kStatusIncomplete = 24;
inline constexpr int kStatusFailed = 125;
inline constexpr int kStatusCannotRun = 126;
inline constexpr int kStatusNotFound = 127;
inline constexpr int kStatusSignalBase = 128;

// Where each finds the other, under the installation's prefix.
inline constexpr const char* kCommandPath = "bin/zeleak";
inline constexpr const char* kLibraryPath = "lib/libzeleak.so";
inline constexpr const char* kLibraryName = "libzeleak.so";

// The names of ledgers. A file is unfinished until it can be read; one that stays so stands for a trace that is lost.
inline constexpr const char* kLedgerMemoryName = "zeleak.ledger";
inline constexpr std::string_view kLedgerSuffix = ".ledger";
inline constexpr std::string_view kUnfinishedSuffix = ".unfinished";

// `zeleak run` and `zeleak sweep` set these for their descendants. The first names the run's private directory.
inline constexpr std::string_view kRunDirVariable = "ZELEAK_INTERNAL_RUN_DIR";
inline constexpr std::string_view kLearnSitesVariable = "ZELEAK_INTERNAL_LEARN_SITES";

// In that directory. The launcher leaves the marker, and a process that cannot make a ledger removes it, which needs
// neither space nor a descriptor. Every other process leaves a link to its ledger, under a name with this prefix.
inline constexpr std::string_view kIntactMarker = "intact";
inline constexpr std::string_view kAnnouncementPrefix = "expect.";
// The pytest plugin leaves a JSON report of what each guilty test left live, under a name with this prefix.
inline constexpr std::string_view kLeftoversPrefix = "leftovers.";
// The launcher's options for judging, which the command reads when the library asks it for a verdict.
inline constexpr const char* kGateFile = "gate";

// The library runs `zeleak report --for-library=REQUEST`, with its ledger on this descriptor and its options as flags.
// The answer is the exit status, and for some requests text on stdout.
inline constexpr std::string_view kRequestFlag = "--for-library";
inline constexpr int kRequestLedgerFd = 3;

namespace request {

// Followed by ":DIRECTORY", in which the process started. The report at exit; the status is that of a gate, whatever
// error-exitcode says. The second form says that a report's name has %r in it, and the rank is unknown.
inline constexpr std::string_view kExit = "exit";
inline constexpr std::string_view kExitWithoutRank = "exit-without-rank";
// Followed by ":MARK:MARK". Prints what was made between the two, and answers with how many of those objects are open
// findings.
inline constexpr std::string_view kSince = "since";
// Followed by the same. Answers with those objects as JSON, for the Python package.
inline constexpr std::string_view kSites = "sites";
// Answers with the lines of the ledger's `watched` sites.
inline constexpr std::string_view kWatched = "watched";
// Followed by ":MARK:MARK". Prints nothing, and answers with how many of those the program owns, whatever its rules
// say.
inline constexpr std::string_view kCount = "count";
// Followed by the same. Prints the errors between the two that fail the gate, and answers with how many there are.
inline constexpr std::string_view kErrorsSince = "errors-since";
// Followed by ":TYPE:FUNCTION:STACK:KERNEL_STACK", all but the first as numbers. Answers with that error, unless it is
// accepted.
inline constexpr std::string_view kError = "error";
// Answers with the largest live sites.
inline constexpr std::string_view kLargest = "largest";
// Only reads the files that the options name.
inline constexpr std::string_view kCheck = "check";

}  // namespace request
}  // namespace zeleak
