// The dispatch tables that the loader asks for, and the functions that the driver offers by name.
#pragma once

#include <string_view>

namespace zesim {

// It goes into the slot that slots.def gives it. One that has no slot belongs to an extension.
void add_function(std::string_view name, void* function);
void* find_extension(std::string_view name);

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
