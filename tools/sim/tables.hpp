// The dispatch tables that the loader asks for, and the functions that the driver offers by name.
#pragma once

#include <array>
#include <string_view>

namespace zesim {

// It goes into the slot that slots.def gives it. One that has no slot belongs to an extension.
void add_function(std::string_view name, void* function);
void* find_extension(std::string_view name);

// What a handle points to. Current GPU drivers start every object with pointers to their dispatch tables, and the
// loader then calls through those and wraps nothing. ZESIM_DDI_HANDLES=1 has the simulator tell the loader so.
struct Cell {
  // The tables of an object that has been destroyed are marked invalid.
  void set_live(bool is_live);

  const void* core = nullptr;
  const void* tools = nullptr;
  const void* sysman = nullptr;
  std::array<const void*, 5> rest{};
};
bool offers_ddi_handles();

// Each adds the functions of one file.
void offer_captures();
void offer_devices();
void offer_driver();
void offer_events();
void offer_handles();
void offer_images();
void offer_kernels();
void offer_lists();
void offer_memory();
void offer_modules();
void offer_sysman();
void offer_transfers();
void offer_virtual_memory();

}  // namespace zesim
