// Another tool, which wraps two functions and says so at each call. It finds the real ones by RTLD_NEXT, or on the
// loader's handle if INTERPOSER_OPENS_LOADER is set.
#include <dlfcn.h>
#include <level_zero/ze_api.h>

#include <cstdio>
#include <cstdlib>

namespace {

template <class Function>
Function* real(Function* /*own*/, const char* name) {
  std::puts(name);
  void* where = std::getenv("INTERPOSER_OPENS_LOADER") != nullptr ? dlopen("libze_loader.so.1", RTLD_NOW) : RTLD_NEXT;
  return reinterpret_cast<Function*>(dlsym(where, name));
}

}  // namespace

ze_result_t zeEventCreate(ze_event_pool_handle_t hEventPool, const ze_event_desc_t* desc, ze_event_handle_t* phEvent) {
  // Through a variable of its own, as tools that wrap handles do.
  ze_event_handle_t event = nullptr;
  const ze_result_t result = real(zeEventCreate, "zeEventCreate")(hEventPool, desc, &event);
  *phEvent = event;
  return result;
}

ze_result_t zeEventDestroy(ze_event_handle_t hEvent) { return real(zeEventDestroy, "zeEventDestroy")(hEvent); }
