// accesses NAME right|wrong. What kernels and the host do with memory: each case is a mistake, and its correct twin.
// It prints "done" at its end. A twin that gets a wrong result aborts.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <sycl/sycl.hpp>
#include <thread>
#include <vector>

namespace {

namespace experimental = sycl::ext::oneapi::experimental;

constexpr int kCount = 1000;
bool is_wrong = false;
int extra = 0;  // 1 in the wrong twin

void expect(bool holds) {
  if (!holds) std::abort();
}

// It holds 0, 1, 2 and so on.
template <class T = int>
struct Array {
  explicit Array(sycl::queue& its_queue, std::size_t its_size = kCount)
      : queue(its_queue), size(its_size), data(sycl::malloc_device<T>(size, queue)) {  // @array_made
    std::vector<T> values(size);
    std::iota(values.begin(), values.end(), T{});
    queue.copy(values.data(), data, size).wait();
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { free(); }

  void free() {
    if (data != nullptr) sycl::free(std::exchange(data, nullptr), queue);  // @array_freed
  }
  T operator[](std::size_t index) const {
    T value{};
    queue.copy(data + index, &value, 1).wait();
    return value;
  }

  sycl::queue& queue;
  std::size_t size;
  T* data;
};

void scale(float* data, int i) {
  data[i] *= 2;  // @scale
}

void rounded_range(sycl::queue& queue) {
  const Array<float> array(queue);
  const int limit = is_wrong ? 1024 : kCount;
  queue.parallel_for<class Scale>(sycl::nd_range<1>(1024, 64), [=, data = array.data](auto item) {  // @scale_launch
    const int i = static_cast<int>(item.get_global_id(0));
    if (i < limit) scale(data, i);  // @scale_call
  });
  queue.wait();
  expect(array[kCount - 1] == 2 * (kCount - 1));
}

void far_index(sycl::queue& queue) {
  const Array first(queue);
  const Array second(queue);
  const std::ptrdiff_t index = is_wrong ? second.data - first.data + 7 : 7;
  queue.single_task([=, data = first.data] { data[index] = -1; }).wait();  // @far_index
  expect(second[7] == 7);
}

void underrun(sycl::queue& queue) {
  const Array<char> bytes(queue, 13);
  queue.single_task([data = bytes.data, i = -extra] { data[1] = data[i]; }).wait();  // @underrun
}

void odd_size(sycl::queue& queue) {
  const Array<char> bytes(queue, 13);
  queue.single_task([data = bytes.data, i = 12 + extra] { data[i] = 1; }).wait();  // @odd_size
}

void local_tile(sycl::queue& queue) {
  const Array out(queue, 64);
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<int> tile(64, handler);
    const sycl::local_accessor<int> other(64, handler);
    handler.parallel_for(sycl::nd_range<1>(64, 64), [=, data = out.data, step = extra](sycl::nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      other[i] = 1;
      tile[i + step] = data[i];  // @local_tile
      sycl::group_barrier(item.get_group());
      data[i] = tile[63 - i] + other[63 - i];
    });
  });
  queue.wait();
  expect(is_wrong || out[0] == 64);
}

void local_array(sycl::queue& queue) {
  const Array out(queue, 64);
  queue.parallel_for(sycl::nd_range<1>(64, 32), [data = out.data, step = extra](sycl::nd_item<1> item) {
    auto& tile = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[32]>(item.get_group());
    const std::size_t i = item.get_local_id(0);
    tile[i + step] = static_cast<int>(i);  // @local_array
    sycl::group_barrier(item.get_group());
    data[item.get_global_id(0)] = tile[31 - i];
  });
  queue.wait();
  expect(is_wrong || out[32] == 31);
}

void local_atomic(sycl::queue& queue) {
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<int> bins(16, handler);
    handler.parallel_for(sycl::nd_range<1>(32, 32), [=, count = 16U + extra](sycl::nd_item<1> item) {
      using Atomic = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                                      sycl::access::address_space::local_space>;
      Atomic(bins[item.get_local_id(0) % count]).fetch_add(1);  // @local_atomic
    });
  });
  queue.wait();
}

void accessor(sycl::queue& queue) {
  sycl::buffer<int, 2> numbers({10, 25});  // @buffer_made
  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor out(numbers, handler, sycl::write_only, sycl::no_init);
    handler.parallel_for(sycl::range<2>(10, 25), [=, step = extra](sycl::id<2> at) {
      out[at[0]][at[1] + step] = 5;  // @accessor
    });
  });
  expect(sycl::host_accessor(numbers, sycl::read_only)[9][24] == 5);
}

void read_into(sycl::queue& queue, const int* from, int* to) {
  queue.parallel_for(4, [=](sycl::id<1> i) { to[i] = from[i]; }).wait();  // @read_into
}

void null_pointer(sycl::queue& queue) {
  const Array array(queue);
  read_into(queue, is_wrong ? sycl::malloc_device<int>(0, queue) : array.data + 4, array.data);
}

void local_variable(sycl::queue& queue) {
  const Array array(queue);
  const int values[4] = {};
  read_into(queue, is_wrong ? values : array.data + 4, array.data);
}

void vector_data(sycl::queue& queue) {
  const Array array(queue);
  std::vector<int> values(4, 9);
  int* pinned = sycl::malloc_host<int>(4, queue);
  read_into(queue, array.data, is_wrong ? values.data() : pinned);
  expect(is_wrong ? values[3] == 9 : pinned[3] == 3);
  sycl::free(pinned, queue);
}

void freed_argument(sycl::queue& queue) {
  const Array array(queue);
  Array gone(queue);
  const int* from = gone.data;
  if (is_wrong) gone.free();
  read_into(queue, from, array.data);
}

struct View {
  std::size_t size;
  struct {
    char tag;
    int* values;
  } storage;
};

void freed_in_struct(sycl::queue& queue) {
  Array array(queue);
  const View view{array.size, {'v', array.data}};
  if (is_wrong) array.free();
  queue.single_task([=] { view.storage.values[view.size - 1] = 1; }).wait();  // @freed_in_struct
}

void through_table(sycl::queue& queue, int* first, int* second) {
  int** table = sycl::malloc_device<int*>(2, queue);
  int* const rows[] = {first, second};
  queue.copy(rows, table, 2).wait();
  queue.parallel_for(2, [=](sycl::id<1> i) { table[i][3] += 1; }).wait();  // @through_table
  sycl::free(table, queue);
}

void freed_in_table(sycl::queue& queue) {
  const Array first(queue);
  Array second(queue);
  int* row = second.data;
  if (is_wrong) second.free();
  through_table(queue, first.data, row);
  expect(first[3] == 4);
}

void host_memory_in_table(sycl::queue& queue) {
  const Array first(queue);
  std::vector<int> second(4);
  through_table(queue, first.data, is_wrong ? second.data() : first.data + 10);
}

void atomic(sycl::queue& queue) {
  const Array<float> bins(queue, 16);
  queue.parallel_for(64, [data = bins.data, count = 16U + extra](sycl::id<1> i) {
    using Atomic = sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device>;
    Atomic(data[i % count]).fetch_max(100);  // @atomic
  });
  queue.wait();
  expect(bins[15] == 100);
}

void memory_copy(sycl::queue& queue) {
  const Array from(queue);
  const Array to(queue, 100);
  queue.single_task([source = from.data, target = to.data, bytes = 400U + extra] {
    __builtin_memcpy(target, source + 1, bytes);  // @memory_copy
  });
  queue.wait();
  expect(to[99] == 100);
}

void memory_set(sycl::queue& queue) {
  const Array to(queue, 100);
  queue.single_task([target = to.data, bytes = 400U + extra] { __builtin_memset(target, 0, bytes); });  // @memory_set
  queue.wait();
  expect(is_wrong || to[99] == 0);
}

void wide_vector(sycl::queue& queue) {
  const Array array(queue, is_wrong ? 10 : 12);
  queue.single_task([data = array.data] {
    const sycl::int4 last = reinterpret_cast<sycl::int4*>(data)[2];  // @wide_vector
    data[0] = last.y();
    data[1] = last.w();
  });
  queue.wait();
  expect(array[0] == 9);
}

void sub_group_block(sycl::queue& queue) {
  const Array array(queue, is_wrong ? 60 : 64);
  const Array out(queue, 64);
  queue.parallel_for(sycl::nd_range<1>(64, 16), [from = array.data, to = out.data](
                                                    sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(16)]] {
    const auto in = sycl::address_space_cast<sycl::access::address_space::global_space, sycl::access::decorated::yes>(
        from + item.get_group(0) * 16);
    to[item.get_global_id(0)] = item.get_sub_group().load(in);  // @sub_group_block
  });
  queue.wait();
  expect(out[59] == 59);
}

void group_copy(sycl::queue& queue) {
  const Array array(queue, is_wrong ? 62 : 63);
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<int> tile(32, handler);
    handler.parallel_for(sycl::nd_range<1>(8, 8), [=, data = array.data](sycl::nd_item<1> item) {
      const auto from =
          sycl::address_space_cast<sycl::access::address_space::global_space, sycl::access::decorated::yes>(data);
      const auto to = tile.get_multi_ptr<sycl::access::decorated::yes>();
      item.async_work_group_copy(to, from, 32, 2).wait();  // @group_copy
      sycl::group_barrier(item.get_group());
      if (item.get_local_id(0) == 0) data[0] = tile[31];
    });
  });
  queue.wait();
  expect(is_wrong || array[0] == 62);
}

// Two blocks are mapped next to each other, with room for a third.
void virtual_memory(sycl::queue& queue) {
  const sycl::context context = queue.get_context();
  const std::size_t page = experimental::get_mem_granularity(queue.get_device(), context);
  const std::uintptr_t base = experimental::reserve_virtual_mem(3 * page, context);
  const experimental::physical_mem block(queue, 2 * page);
  for (const std::size_t at : {page, std::size_t{0}}) {
    block.map(base + at, page, experimental::address_access_mode::read_write, at);
  }
  char* bytes = reinterpret_cast<char*>(base);
  queue.parallel_for(2 * page + extra, [=](sycl::id<1> i) { bytes[i] = 1; }).wait();  // @virtual_memory
  char last = 0;
  queue.copy(bytes + 2 * page - 1, &last, 1).wait();
  expect(last == 1);
  for (const std::size_t at : {page, std::size_t{0}}) experimental::unmap(bytes + at, page, context);
  experimental::free_virtual_mem(base, 3 * page, context);
}

void in_graph(sycl::queue& queue) {
  const Array array(queue);
  experimental::command_graph graph(queue);
  graph.add([&](sycl::handler& handler) {
    handler.single_task([data = array.data, i = kCount - 1 + extra] { data[i] = 0; });  // @in_graph
  });
  auto runnable = graph.finalize();
  queue.ext_oneapi_graph(runnable).wait();
}

void host_reads_device(sycl::queue& queue) {
  const Array array(queue);
  const volatile int* device = array.data;
  expect((is_wrong ? device[5] : array[5]) == 5);  // @host_reads_device
}

void thread_writes_device(sycl::queue& queue) {
  const Array array(queue);
  std::thread([data = array.data] {
    if (is_wrong) data[5] = 0;  // @thread_writes_device
  }).join();
  expect(array[5] == 5);
}

void host_reads_freed(sycl::queue& queue) {
  constexpr int kMany = 100'000;
  int* shared = sycl::malloc_shared<int>(kMany, queue);
  queue.fill(shared, 1, kMany).wait();
  if (is_wrong) sycl::free(shared, queue);  // @shared_freed
  int sum = 0;
  for (int i = 0; i < kMany; ++i) sum += shared[i];  // @host_reads_freed
  if (!is_wrong) sycl::free(shared, queue);
  expect(sum == (is_wrong ? 0 : kMany));
}

void copy_too_long(sycl::queue& queue) {
  const Array from(queue, 2 * kCount);
  const Array to(queue);
  queue.copy(from.data + 1, to.data, kCount + 900 * extra).wait();  // @copy_too_long
  expect(to[kCount - 1] == kCount);
}

void copy_before_start(sycl::queue& queue) {
  const Array to(queue);
  const int values[2] = {};
  queue.copy(values, to.data - extra, 2).wait();  // @copy_before_start
}

void fill_too_long(sycl::queue& queue) {
  const Array<double> to(queue);
  queue.fill(to.data, 1.5, kCount + extra).wait();  // @fill_too_long
  expect(to[kCount - 1] == 1.5);
}

// Prints the last of its output.
void skipped_tile(sycl::queue& queue) {
  float* out = sycl::malloc_device<float>(kCount, queue);
  queue.parallel_for(is_wrong ? 992 : kCount, [=](sycl::id<1> i) { out[i] = 1; }).wait();
  std::vector<float> result(kCount);
  queue.copy(out, result.data(), kCount).wait();  // @skipped_tile
  std::printf("%.0f ", static_cast<double>(result.back()));
  sycl::free(out, queue);
}

void adds_to_fresh(sycl::queue& queue) {
  int* fresh = sycl::malloc_device<int>(4, queue);
  int* sums = sycl::malloc_device<int>(4, queue);
  queue.memset(fresh, 0, is_wrong ? 12 : 16).wait();
  queue.copy(fresh, sums, 4).wait();
  queue.parallel_for(4, [=](sycl::id<1> i) { sums[i] += 1; }).wait();  // @adds_to_fresh
  sycl::free(fresh, queue);
  sycl::free(sums, queue);
}

// These have no wrong twin.

void unusual_roots(sycl::queue& queue) {
  const Array<long> before(queue, 1 << 20);
  const Array first(queue);
  const Array second(queue);
  queue.parallel_for(kCount, [from_one = first.data - 1](sycl::id<1> i) { from_one[i + 1] += 1; }).wait();
  queue
      .single_task([end = first.data + kCount, count = kCount] {
        for (int* at = end; at != end - count;) *--at += 1;
      })
      .wait();
  queue.parallel_for(kCount, [a = first.data, b = second.data](sycl::id<1> i) { (i % 2 == 0 ? a : b)[i] += 1; }).wait();
  // As a loop over chunks does. These roots fall into the margins, into `before` and far outside.
  for (const std::ptrdiff_t start : {20'000L, 300'000L, 1'000'000L, 1L << 40}) {
    queue.parallel_for(kCount, [=, chunk = first.data - start](sycl::id<1> i) { chunk[start + i] += 1; }).wait();
  }
  queue.single_task([data = first.data, gone = second.data + 5 * kCount] { data[1] = gone != nullptr ? 0 : 1; }).wait();
  expect(first[0] == 7 && first[1] == 0 && second[1] == 2);
}

void unused_freed_argument(sycl::queue& queue) {
  const Array array(queue);
  Array gone(queue);
  const int* stale = gone.data;
  gone.free();
  queue.single_task([=, data = array.data] { data[0] = data[0] == 0 ? 1 : *stale; }).wait();
}

[[gnu::noinline]] int sum_of(const int* values, std::size_t count) {
  int sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += values[i];
  return sum;
}

experimental::device_global<int[4]> counters;
constexpr int kPrimes[] = {2, 3, 5, 7};

// One function is given pointers into every address space. The private array is too large for a thread's stack.
void every_address_space(sycl::queue& queue) {
  const Array out(queue, 1024);
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<int> tile(512, handler);
    handler.parallel_for(sycl::nd_range<1>(1024, 512), [=, data = out.data](sycl::nd_item<1> item) {
      int own[8192];
      for (int& each : own) each = 1;
      tile[item.get_local_id(0)] = 1;
      sycl::group_barrier(item.get_group());
      int& result = data[item.get_global_id(0)];
      result =
          sum_of(own, 8192) + sum_of(&tile[0], 512) + sum_of(kPrimes, 4) + sum_of(&counters[0], 4) + sum_of(&result, 1);
    });
  });
  queue.wait();
  expect(out[1023] == 8192 + 512 + 17 + 1023);
}

const std::map<std::string, std::function<void(sycl::queue&)>> kCases = {
#define CASE(name) \
  { #name, name }
    CASE(rounded_range),
    CASE(far_index),
    CASE(underrun),
    CASE(odd_size),
    CASE(local_tile),
    CASE(local_array),
    CASE(local_atomic),
    CASE(accessor),
    CASE(null_pointer),
    CASE(local_variable),
    CASE(vector_data),
    CASE(freed_argument),
    CASE(freed_in_struct),
    CASE(freed_in_table),
    CASE(host_memory_in_table),
    CASE(atomic),
    CASE(memory_copy),
    CASE(memory_set),
    CASE(wide_vector),
    CASE(sub_group_block),
    CASE(group_copy),
    CASE(virtual_memory),
    CASE(in_graph),
    CASE(host_reads_device),
    CASE(thread_writes_device),
    CASE(host_reads_freed),
    CASE(copy_too_long),
    CASE(copy_before_start),
    CASE(fill_too_long),
    CASE(skipped_tile),
    CASE(adds_to_fresh),
    CASE(unusual_roots),
    CASE(unused_freed_argument),
    CASE(every_address_space),
#undef CASE
};

}  // namespace

// The name "all" runs every case.
int main(int count, char** words) {
  expect(count == 3);
  const std::string wanted = words[1];
  is_wrong = std::string(words[2]) == "wrong";
  extra = is_wrong ? 1 : 0;
  expect(wanted == "all" || kCases.contains(wanted));
  sycl::queue queue;
  for (const auto& [name, run] : kCases) {
    if (wanted == name || wanted == "all") run(queue);
  }
  std::puts("done");
}
