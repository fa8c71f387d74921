#include "options/file_pattern.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "os/text.hpp"

namespace zeleak {
namespace {

// Takes "{VAR}" from the front of `rest`.
std::string quoted_variable(std::string_view& rest, const Environment& environment) {
  const auto close = rest.find('}');
  if (!rest.starts_with('{') || close == std::string_view::npos) {
    throw std::invalid_argument("%q takes a variable in braces, as in %q{HOME}");
  }
  const std::string_view name = rest.substr(1, close - 1);
  rest.remove_prefix(close + 1);
  const auto found = environment.find(name);
  if (found == environment.end()) throw std::invalid_argument(fmt::format("the variable {:?} is not set", name));
  return found->second;
}

// Takes what follows a percent sign from the front of `rest`.
std::string field(std::string_view& rest, const PatternFacts& facts) {
  const char letter = rest.empty() ? '\0' : rest.front();
  rest.remove_prefix(rest.empty() ? 0 : 1);
  switch (letter) {
    case 'p':
      return std::to_string(facts.pid);
    case 'r':
      return std::to_string(mpi_rank(facts.environment).value_or(0));
    case 'h':
      return facts.host;
    case 'e':
      return std::string(base_name(facts.program));
    case 'q':
      return quoted_variable(rest, facts.environment);
    case '%':
      return "%";
    default:
      throw std::invalid_argument("a file name accepts %p, %r, %h, %e, %q{VAR} and %%");
  }
}

}  // namespace

std::optional<int> mpi_rank(const Environment& environment) {
  // The innermost launcher decides. torchrun may run under any other, with one rank of that for each node; anyone else
  // may set RANK, so it otherwise yields to MPI's. Schedulers come last: under `mpirun` they number its daemons.
  const char* first = variable(environment, "TORCHELASTIC_RUN_ID") ? "RANK" : "";
  for (const char* name : {first, "PALS_RANKID", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "PMI_ID",
                           "MV2_COMM_WORLD_RANK", "RANK", "FLUX_TASK_RANK", "ALPS_APP_PE", "SLURM_PROCID"}) {
    const auto rank = number_in<int>(variable(environment, name).value_or(""));
    if (rank >= 0) return rank;
  }
  return std::nullopt;
}

bool names_rank(std::string_view pattern) {
  for (auto at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%', at + 2)) {
    if (pattern.substr(at).starts_with("%r")) return true;
  }
  return false;
}

std::string expand_file_pattern(std::string_view pattern, const PatternFacts& facts) {
  std::string path;
  for (auto at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%')) {
    path += pattern.substr(0, at);
    pattern.remove_prefix(at + 1);
    path += field(pattern, facts);
  }
  path += pattern;
  return path.starts_with('/') ? path : facts.directory + "/" + path;
}

std::string literal_file_pattern(std::string_view path) { return fmt::format("{}", fmt::join(split(path, "%"), "%%")); }

}  // namespace zeleak
