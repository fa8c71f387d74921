#include "scenario.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace {

struct Scenario {
  const char* name;
  void (*body)();
};
constinit std::array<Scenario, 256> scenarios{};
constinit std::size_t enrolled = 0;
constinit std::span<char*> arguments;

}  // namespace

bool enrol(const char* name, void (*body)()) noexcept {
  scenarios.at(enrolled++) = {name, body};
  return true;
}

const char* argument(std::size_t index) { return index < arguments.size() ? arguments[index] : ""; }

std::size_t number(std::size_t index) { return std::strtoull(argument(index), nullptr, 0); }

bool pause_at(const char* word) {
  std::puts(word);
  std::fflush(stdout);
  std::array<char, 64> line{};
  return std::fgets(line.data(), line.size(), stdin) != nullptr;
}

int main(int count, char** words) {
  for (const Scenario& scenario : std::span(scenarios).first(enrolled)) {
    if (count < 2 || std::strcmp(scenario.name, words[1]) != 0) continue;
    arguments = std::span(words + 2, words + count);
    scenario.body();
    return 0;
  }
  std::fputs("no such scenario\n", stderr);
  return 2;
}
