// The dispatch tables that the loader asks for, and the functions that the driver offers by name.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace zesim {

// One table, by the part of its getter's name that comes before "ProcAddrTable".
class Table {
 public:
  explicit Table(std::string_view getter) : getter_(getter) {}

  // A slot that the oldest headers have. It exists from spec 1.`since_minor` on.
  template <class Slots, class Function>
  Table& set(Function Slots::*member, std::type_identity_t<Function> function, std::uint32_t since_minor = 0) {
    Slots slots{};
    const auto offset = reinterpret_cast<char*>(&(slots.*member)) - reinterpret_cast<char*>(&slots);
    return add(static_cast<std::size_t>(offset) / sizeof function, since_minor, reinterpret_cast<void*>(function));
  }

  // A newer slot, by its index.
  template <class Lambda>
  Table& set_at(std::size_t index, std::uint32_t since_minor, Lambda lambda) {
    return add(index, since_minor, reinterpret_cast<void*>(+lambda));
  }

 private:
  Table& add(std::size_t index, std::uint32_t since_minor, void* function);

  std::string_view getter_;
};

void add_extension(std::string_view name, void* function);
template <class Lambda>
void offer_extension(std::string_view name, Lambda lambda) {
  add_extension(name, reinterpret_cast<void*>(+lambda));
}
void* find_extension(std::string_view name);

// What a handle points to. Current GPU drivers start every object with pointers to their dispatch tables, and the
// loader then calls through those and wraps nothing. ZESIM_DDI_HANDLES=1 has the simulator tell the loader so.
struct Cell {
  Cell() { set_live(true); }
  // The tables of an object that has been destroyed are marked invalid.
  void set_live(bool is_live);

  const void* core = nullptr;
  const void* tools = nullptr;
  const void* sysman = nullptr;
  std::array<const void*, 5> rest{};
};
bool offers_ddi_handles();

// Each fills the tables of one part of the API.
void offer_devices();
void offer_handles();
void offer_memory();
void offer_commands();
void offer_modules();

}  // namespace zesim
