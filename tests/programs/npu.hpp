// The NPU's tables, as far as the tests use them. The facts are from Intel's ze_graph_ext.h and its kin.
#pragma once

#include <level_zero/ze_api.h>

#include <cstdint>

enum GraphSlot : std::uint8_t {
  kCreate = 0,
  kDestroy = 1,
  kGetProperties = 2,
  kExecute = 6,
  kCreateQuery = 12,
  kDestroyQuery = 13,
  kCreate2 = 16,
  kCreateQuery2 = 17,
  kCreate3 = 25,
  kDestroyLog = 28,
  kEvict = 30,
};
enum ProfilingSlot : std::uint8_t { kCreatePool, kDestroyPool, kCreateProfile, kDestroyProfile };

struct TableRequest {
  std::uint32_t type;
  const void* next;
  const char* name;
  std::uint32_t version;
  void*** found;
};
