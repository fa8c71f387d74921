// A host that does not link the loader, and reaches it through the dynamic linker alone.
#include <dlfcn.h>

#include <atomic>
#include <string_view>
#include <thread>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

constexpr const char* kLoader = "libze_loader.so.1";

void call(void* library, const char* name) { reinterpret_cast<void (*)()>(dlsym(library, name))(); }

void* open_as(std::string_view how, const char* path) {
  if (how == "namespace") return dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
  if (how == "deepbind") return dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
  return dlopen(path, RTLD_LAZY | (how == "global" ? RTLD_GLOBAL : RTLD_LOCAL));
}

#define FIND(name) reinterpret_cast<decltype(&(name))>(find(#name))

template <class Find>
void leak_a_context(Find find) {
  std::uint32_t one = 1;
  ze_driver_handle_t driver = nullptr;
  ze_context_handle_t context = nullptr;
  ok(FIND(zeInit)(0));
  ok(FIND(zeDriverGet)(&one, &driver));
  ok(FIND(zeContextCreate)(driver, &kContext, &context));
  ok(FIND(zeContextDestroy)(context));
  ok(FIND(zeContextCreate)(driver, &kContext, &context));
}

void show(const char* what, const void* found) {
  std::printf("%s: %s, %s\n", what, found != nullptr ? "found" : "absent", dlerror() != nullptr ? "error" : "no error");
}

}  // namespace

// HOW PLUGIN FUNCTION [TIMES]
SCENARIO(opens_calls_and_closes) {
  for (std::size_t i = 0; i == 0 || i < number(3); ++i) {
    void* plugin = open_as(argument(0), argument(1));
    require(plugin != nullptr);
    call(plugin, argument(2));
    require(dlclose(plugin) == 0);
  }
}

SCENARIO(opens_the_loader_first) {
  require(dlopen(kLoader, RTLD_NOW) != nullptr);
  call(open_as(argument(0), argument(1)), argument(2));
}

// As a profiler does, at run time. It then calls through tables of its own.
SCENARIO(enables_the_tracing_layer_first) {
  void* loader = dlopen(kLoader, RTLD_NOW);
  ok(reinterpret_cast<decltype(&zeInit)>(dlsym(loader, "zeInit"))(0));
  ok(reinterpret_cast<ze_result_t (*)()>(dlsym(loader, "zelEnableTracingLayer"))());
  call(open_as(argument(0), argument(1)), argument(2));
}

// The same, between calls that have shown the tracer which table the loader uses.
SCENARIO(switches_the_tracing_layer) {
  void* loader = dlopen(kLoader, RTLD_NOW);
  void* plugin = open_as(argument(0), argument(1));
  const std::array<const char*, 3> changes{"zelEnableTracingLayer", "zelDisableTracingLayer", nullptr};
  for (const char* change : changes) {
    call(plugin, argument(2));
    if (change != nullptr) ok(reinterpret_cast<ze_result_t (*)()>(dlsym(loader, change))());
  }
}

// FUNCTION LIBRARY...: they all stay loaded.
SCENARIO(calls_in_each_library) {
  for (std::size_t i = 1; *argument(i) != '\0'; ++i) call(open_as("local", argument(i)), argument(0));
}

SCENARIO(reopens_the_loader) {
  for (int i = 0; i < 3; ++i) {
    void* loader = dlopen(kLoader, RTLD_NOW);
    leak_a_context([&](const char* name) { return dlsym(loader, name); });
    require(dlclose(loader) == 0);
    dlopen(argument(static_cast<std::size_t>(i)), RTLD_NOW);  // takes its place in memory
  }
}

SCENARIO(looks_up_by_version) {
  void* loader = dlopen(kLoader, RTLD_NOW);
  // A library with no version definitions satisfies any version, or none, as glibc sees fit.
  leak_a_context([&](const char* name) {
    void* found = dlvsym(loader, name, "ANY");
    show(name, found);
    return found != nullptr ? found : dlsym(loader, name);
  });
}

SCENARIO(asks_the_linker) {
  show("before the loader", dlsym(RTLD_DEFAULT, "zeInit"));
  show("next, before the loader", dlsym(RTLD_NEXT, "zeInit"));
  show("the program's handle", dlsym(dlopen(nullptr, RTLD_NOW), "zeInit"));
  void* loader = dlopen(kLoader, RTLD_NOW);
  show("a local loader", dlsym(RTLD_DEFAULT, "zeInit"));
  for (const char* name :
       {"zeInit", "zeDriverGet", "zeGraphCreateExt", "zexCounterBasedEventCreate2", "zeOfNextYear", "puts"}) {
    show(name, dlsym(loader, name));
  }
  show("another library", dlsym(dlopen("libm.so.6", RTLD_NOW), "zeInit"));
  show("libc's own", dlsym(RTLD_NEXT, "puts"));
  dlopen(kLoader, RTLD_NOW | RTLD_GLOBAL);
  for (const char* name : {"zeInit", "zeGraphCreateExt"}) {
    show(name, dlsym(RTLD_DEFAULT, name));
    show(name, dlsym(RTLD_NEXT, name));
  }
}

// An error is left pending across the first call of an export.
SCENARIO(keeps_a_pending_error) {
  void* plugin = dlopen(argument(0), RTLD_NOW);
  auto* function = reinterpret_cast<void (*)()>(dlsym(plugin, "churn_in_plugin"));
  reinterpret_cast<decltype(&zeInit)>(dlsym(plugin, "zeInit"))(0);  // the loader's own dlopen calls come here
  require(dlsym(plugin, "no_such_symbol") == nullptr);
  function();
  std::puts(dlerror() != nullptr ? "still pending" : "lost");
}

// PLUGIN OTHER
SCENARIO(opens_while_threads_call) {
  void* plugin = dlopen(argument(0), RTLD_NOW);
  call(plugin, "churn_in_plugin");
  std::atomic<bool> done = false;
  const auto churn = [&] {
    while (!done) call(plugin, "churn_in_plugin");
  };
  const std::array threads{std::jthread(churn), std::jthread(churn)};
  for (int i = 0; i < 300; ++i) {
    void* other = dlopen(argument(1), RTLD_NOW);
    call(other, "churn_in_plugin");
    require(dlclose(other) == 0);
  }
  done = true;
}
