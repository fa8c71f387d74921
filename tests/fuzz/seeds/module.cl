// module.spv is this, by `clang -target spir64 -emit-llvm -cl-std=CL2.0 -g -O1 -fdebug-compilation-dir=. -c module.cl`
// and `llvm-spirv module.bc`.
typedef struct { int part[6]; } Record;
global int counter;

__attribute__((noinline)) int* moved(int* pointer, long by) { return pointer + by; }

kernel void mixed(global int* global* table, global Record* records, local int* tile, long count) {
  local int own[8];
  int* from = count > 3 ? moved(own, 1) : moved(&counter, 0);
  for (global int* at = table[0]; at != table[1]; ++at) *at += *from;
  event_t copied = async_work_group_strided_copy(tile, table[2], count, 2, 0);
  wait_group_events(1, &copied);
  records[count] = records[0];
  vstore4(vload4(count, tile), 0, table[3]);
  atomic_fetch_add((global atomic_int*)table[4], 1);
}
