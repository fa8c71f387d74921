// What the rewriter tells the host about the places at which a rewritten kernel calls it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace zesim::spirv {

// A line of a kernel's source. Whatever the debug info lacks is null or 0.
struct Place {
  std::shared_ptr<const std::string> function;
  std::shared_ptr<const std::string> file;
  std::uint32_t line = 0;
  std::shared_ptr<const Place> inlined_at;
};

enum class Use : std::uint8_t {
  read,
  write,
  update,   // an atomic that does both
  unknown,  // the pointer goes to a function of the CPU runtime's, such as printf
};

// Who may touch the same bytes at the same time.
enum class Sharing : std::uint8_t {
  none,
  device,  // an atomic access, among atomic ones
  system,  // the host too: the scope of the atomic is the system, or the access is volatile
};

// What a pointer was derived from.
struct Root {
  enum class Kind : std::uint8_t {
    private_memory,
    variable,        // one of the module's, outside local memory
    local_variable,  // likewise, in local memory
    local_argument,
    // These are known only at run time: an argument, a pointer that was loaded, the result of a call. They differ in
    // the storage class of their type.
    global_pointer,
    local_pointer,
    generic_pointer,
  };
  Kind kind = Kind::private_memory;
  std::uint64_t value = 0;  // the size of a variable, or the number of an argument

  [[nodiscard]] bool is_dynamic() const { return kind >= Kind::global_pointer; }
  [[nodiscard]] bool is_checked() const { return kind >= Kind::local_variable; }
};

// An access, or the place where a pointer into local memory or a variable is handed on.
struct Site {
  Root root;
  Use use = Use::read;
  bool has_count = false;  // the access takes its size from an operand, so it is skipped by making that 0
  std::uint32_t function = 0;
  std::shared_ptr<const Place> place;
  Sharing sharing = Sharing::none;
};

// A function that is not inlined is told its callers in one integer, its path. Each call shifts the path left, and puts
// its own number among the callee's `calls` into the low bits. So the outermost callers are the ones that get lost.
struct Callee {
  struct Call {
    std::uint32_t caller = 0;
    std::shared_ptr<const Place> place;
  };
  std::vector<Call> calls;  // none if it is not told
  int bits = 0;
};

// Of all the modules that are linked into one program.
struct Sites {
  std::vector<Site> sites;
  std::vector<Callee> functions;
  // Whether a kernel can come by the address of a variable without the host being told.
  bool hides_variables = false;
  bool may_write_for_host = false;

  // Innermost first. None if there is no debug info.
  [[nodiscard]] std::vector<const Place*> stack_of(const Site& site, std::uint64_t path) const {
    std::vector<const Place*> stack;
    const Place* place = site.place.get();
    const Callee* callee = &functions[site.function];
    for (int bits_left = 64;;) {
      for (; place != nullptr; place = place->inlined_at.get()) stack.push_back(place);
      if (callee->calls.empty() || (bits_left -= callee->bits) < 0) return stack;
      const Callee::Call& call = callee->calls.at(path & ((std::uint64_t{1} << callee->bits) - 1));
      path >>= callee->bits;
      place = call.place.get();
      callee = &functions[call.caller];
    }
  }
};

}  // namespace zesim::spirv
