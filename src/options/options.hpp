// The option table. Each option is `--some-name` and `ZELEAK_SOME_NAME`.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "api/catalogue.hpp"
#include "api/finding_types.hpp"
#include "api/kinds.hpp"
#include "options/environment.hpp"

namespace zeleak {

// Says which option is wrong and what it accepts.
struct OptionError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline constexpr unsigned kMaxCallers = 256;
inline constexpr unsigned kMaxSimulatedDevices = 8;

struct InjectedCall {
  FunctionId function;
  std::uint64_t number;  // from 1
};

struct Options {
  unsigned num_callers = 0;
  unsigned error_exitcode = 0;
  FindingTypes fail_on;
  bool fail_on_blocks = false;  // of every pool, and so on PyTorch's tensors too
  std::optional<std::uint64_t> max_peak;
  Layers layers;
  std::vector<std::string> alloc_fn;
  bool allow_idle = false;
  std::vector<std::string> suppressions;
  bool default_suppressions = false;
  std::string gen_suppressions;
  std::string baseline;
  std::string output;
  std::string json;
  std::string junit;
  std::string sarif;
  std::string html;
  std::string folded;
  bool folded_bytes = false;
  bool folded_peak = false;
  std::string debug_dir;
  std::string ledger_dir;
  bool debuginfod = false;
  bool table = false;
  bool all_frames = false;
  bool source = false;
  unsigned max_findings = 0;
  bool check_uses = false;
  bool break_on_error = false;
  bool python = false;
  std::optional<InjectedCall> fail;
  std::string log_level;
  std::string log_file;
  bool simulate = false;
  bool simulate_kernels = false;
  bool check_kernels = false;
  bool check_uninitialized = false;
  unsigned simulate_devices = 0;
  std::optional<std::uint64_t> simulate_memory;
  bool unpool = false;

  [[nodiscard]] bool checks_kernels() const { return simulate_kernels && check_kernels; }
  [[nodiscard]] bool replaces_drivers() const { return simulate || simulate_kernels; }

  // Whether an open finding fails the gate. Python does not promise to free a tensor at exit.
  [[nodiscard]] bool fails_on(FindingType type, Kind kind = {}, std::string_view pool = {}) const {
    const bool is_block = type == FindingType::leak && kind == Kind::pool_block;
    const bool by_type = fail_on[index_of(type)] && !(is_block && pool == kTorchPool);
    return by_type || (is_block && fail_on_blocks) || type == FindingType::peak;
  }
};

enum class Mode : std::uint8_t { preloaded, command };

// Which part of zeleak acts on an option.
enum class Stage : std::uint8_t { launch, trace, report };

enum class Shape : std::uint8_t { value, values, on_off, input_file, input_files, output_file, directory };

struct Option {
  const char* name;
  Stage stage;
  Shape shape;
  const char* placeholder;
  const char* preloaded_default;
  const char* command_default;
  const char* help;
  const char* accepts;
  bool (*parse)(Options&, std::string_view);
  std::string Options::*path = nullptr;  // of an option that names one file or directory

  [[nodiscard]] bool names_files() const {
    return shape != Shape::value && shape != Shape::values && shape != Shape::on_off;
  }
  [[nodiscard]] std::string variable() const;
  void set(Options& options, std::string_view text) const;  // throws OptionError
};

std::span<const Option> option_table();

Options default_options(Mode mode);

// Before the options are read. A bad value is refused then, and gives all layers here.
Layers layers_in(const Environment& environment);

// The ZELEAK_* variables that mean nothing, each with the warning that it deserves.
std::vector<std::string> unknown_variable_warnings(const Environment& environment);

}  // namespace zeleak
