// The words that every format uses for the same things. All of them are safe to show on a terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"
#include "analysis/words.hpp"
#include "options/options.hpp"

namespace zeleak {

inline constexpr std::string_view kLiveWhenEnded = "live when it ended";

// "device allocation"
std::string noun_of(const Finding& finding);
// `1 kernel "scale"`
std::string objects_of(const Finding& finding);
// "leak of 1 device allocation, 64 MiB on device 0, from zeMemAllocDevice"
std::string headline(const Finding& finding);
// `on ranks 0-3, during "epoch 3"`; empty if there is no label, and one process, which has no rank.
std::string whereabouts(const Finding& finding, const Report& report);

// `during "epoch 3", "epoch 4"`
std::string during(const std::set<std::string>& labels);

// "held by train.REGISTRY['a']", or that its reference was lost; empty if Python has not said.
std::string holder_words(const Finding& finding);

// "created at"
std::string heading_of(StackTitle title, const Finding& finding);

// "leakBig(sycl::queue&)" and "leak_usm.cpp:6", or "libfoo.so+0x1234"
std::string function_of(const Frame& frame);
std::string place_of(const Frame& frame);
// Its quoted line, with spaces for tabs.
std::string source_of(const Frame& frame);
// "23 frames in the SYCL runtime, oneMKL and dpnp"
std::string fold_of(std::span<const Frame> frames);
// Both, of the user's frame.
std::string origin_of(const Stack& stack);
// With the place of the user's next frame, for lists of sites: many go through one allocating function.
std::string origin_and_caller_of(const Stack& stack);

// "was killed by signal 9 (Killed)"
std::string ending_words(const Ending& ending);
// What fails the run although it is no finding; empty if nothing does.
std::string trouble_with_run(const Report& report, const Options& options);
// "./app (pid 4711)"
std::string name_of(const Process& process);
// The finding into which the text folds this one, and with which the summary counts it.
std::optional<std::size_t> shown_under(const Finding& finding, const Report& report);
// "2 leaks (74 objects, 64.1 MiB), 0 errors in ./app (pid 4711)"
std::string summary(const Report& report);

// `pool "torch": 3 MiB used in 2 blocks, 17 MiB cached`, for each pool, summed over all processes.
std::vector<std::string> pool_lines(const Report& report);

// The UR_L0_LEAKS_DEBUG table, summed over all processes.
std::string table_of(const Report& report);

}  // namespace zeleak
