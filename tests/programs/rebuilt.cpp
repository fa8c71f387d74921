// Built twice: as it is with -O0, and as a later version with -O2, in which every line has moved.
#include "gpu.hpp"

#ifdef LATER_VERSION
#line 500
#endif

namespace {

ze_result_t make_list(const Gpu& gpu, ze_command_list_handle_t* list) {
  return zeCommandListCreate(gpu.context, gpu.device(), &kList, list);
}

}  // namespace

// With optimisation, a tail call.
[[gnu::noinline]] ze_result_t make_queue(const Gpu& gpu, ze_command_queue_handle_t* queue) {
  return zeCommandQueueCreate(gpu.context, gpu.device(), &kQueue, queue);
}

// Each letter of the argument is a leak.
int main(int count, char** words) {
  const Gpu gpu;
  ze_command_list_handle_t list = nullptr;
  ze_command_queue_handle_t queue = nullptr;
  for (const char letter : std::string_view(words[count - 1])) {
    if (letter == 'l') ok(make_list(gpu, &list));
    if (letter == 'q') ok(make_queue(gpu, &queue));
    if (letter == 'm') gpu.memory(64);
  }
}
