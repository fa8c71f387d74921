// Which function a caller would have reached by name, had this library not been there.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "api/catalogue.hpp"
#include "linker/loaded_objects.hpp"

namespace zeleak::linker {

struct Definition {
  void* address = nullptr;
  bool for_every_caller = false;
};

Definition next_definition(FunctionId function, std::uintptr_t caller);

// The same for one thread, which remembers the answers that depend on the caller.
class DefinitionCache {
 public:
  Definition find(FunctionId function, std::uintptr_t caller);

 private:
  UnloadWatch unloads_;
  std::map<std::pair<FunctionId, std::uintptr_t>, void*> known_;
};

// Whether one of the libraries that `caller`'s object needs, however indirectly, defines the function.
bool is_defined_for(FunctionId function, std::uintptr_t caller);

// Whether `caller` is in an object that the dynamic linker searches before this library.
bool is_in_front(std::uintptr_t caller);

// The function of that name in the loader that contains `address`; null if no loader does.
void* loader_function_beside(std::uintptr_t address, const char* name);
inline bool is_in_loader(const void* address) {
  return loader_function_beside(reinterpret_cast<std::uintptr_t>(address), "zeLoaderInit") != nullptr;
}

// Whether a table getter at this address is the loader's, or that of its tracing layer: the loader keeps what that one
// fills in, and calls through it in place of its first tables once zelEnableTracingLayer is called.
bool fills_the_loaders_tables(const void* getter);

// The function of that name in the first loader that has it.
void* loader_function(const char* name);

}  // namespace zeleak::linker
