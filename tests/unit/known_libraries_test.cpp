// Each built-in rule against a stack of the library that it is for, and against the program's own.
#include "analysis/known_libraries.hpp"

#include <gtest/gtest.h>

#include <set>

#include "os/text.hpp"

namespace zeleak {
namespace {

struct KnownCase {
  std::string_view reason;  // its start
  Kind kind;
  std::string_view frames;  // innermost first, each a function or, with a slash, a module
  Ownership ownership = Ownership::leaked;
  Ending::How ending = Ending::How::exit;
  std::string_view function = "sycl::malloc_host";
  FindingType type = FindingType::leak;
  std::optional<channel::Problem> problem;  // of a kernel's read
};

constexpr auto kRunning = Ending::How::running;
constexpr KnownCase kKnownCases[] = {
    {.reason = "SYCL destroys",
     .kind = Kind::module,
     .frames = "/libur_adapter_level_zero_v2.so.0",
     .type = FindingType::parent_destroyed_first},
    {.reason = "SYCL loses",
     .kind = Kind::sycl_event,
     .frames = "sycl::queue::submit_without_event_impl()",
     .function = "sycl::async_malloc"},
    {.reason = "Intel's device AddressSanitizer frees",
     .kind = Kind::virtual_reservation,
     .frames = "ur_sanitizer_layer::asan::ShadowMemoryGPU::Destory()",
     .type = FindingType::double_destroy},
    {"Intel's device AddressSanitizer keeps", Kind::memory, "ur_sanitizer_layer::asan::urUSMDeviceAlloc()",
     Ownership::kept},
    {.reason = "MPI and oneCCL",
     .kind = Kind::memory,
     .frames = "/libmpi.so.12",
     .function = "zeCommandListAppendMemoryCopy",
     .type = FindingType::wrong_context},
    {.reason = "dpnp's kernels for boolean masks",
     .kind = Kind::sycl_usm,
     .frames = "dpnp::tensor::kernels::indexing::masked_extract_all_slices_contig_impl_krn<float>",
     .type = FindingType::out_of_bounds,
     .problem = channel::Problem::out_of_local_bounds},
    {.reason = "oneMKL's chi-square",
     .kind = Kind::sycl_usm,
     .frames = "oneapi::mkl::rng::detail::gpu::chi_square_ln_post_process<double>",
     .type = FindingType::out_of_bounds,
     .problem = channel::Problem::out_of_bounds},
    {.reason = "oneMKL's matrix kernels",
     .kind = Kind::sycl_usm,
     .frames = "ssyrk_kernel_l /libsycl.so.9 oneapi::mkl::gpu::mkl_blas_gpu_launch_sgemm_compute()",
     .type = FindingType::out_of_bounds,
     .problem = channel::Problem::out_of_bounds},
    {"multiprocessing", Kind::sycl_usm, "/libsycl.so.9 /dpctl/libDPCTLSyclInterface.so.0", Ownership::cut_short},
    {"Python may not", Kind::sycl_usm, "/libsycl.so.9 /dpctl/libDPCTLSyclInterface.so.0", Ownership::beside_daemon},
    {"dpnp.random", Kind::sycl_usm, "oneapi::mkl::rng::detail::gpu::create_engine() /dpnp_iface_random.py",
     Ownership::leaked, kRunning},
    {"SYCL 2024", Kind::context, "/libpi_level_zero.so /libsycl.so.7 /dpctl/tensor/_tensor_impl.cpython-311.so"},
    {"SYCL 2024", Kind::memory, "Slab::Slab(Bucket&) /libpi_level_zero.so /dpctl/libDPCTLSyclInterface.so.0"},
    {"dpctl never", Kind::sycl_context, "/libsycl.so.9 DPCTLDeviceMgr_GetCachedContext"},
    {"each extension module of dpnp keeps a queue", Kind::sycl_queue,
     "/libsycl.so.9 /dpnp/backend/_vm_impl.cpython-311.so"},
    {"dpctl caches", Kind::sycl_queue, "/dpctl/libDPCTLSyclInterface.so.0 /dpctl/_sycl_queue_manager.cpython-311.so"},
    {"dpctl's order", Kind::sycl_event, "/dpnp/tensor/_tensor_impl.cpython-311.so", Ownership::leaked, kRunning},
    {"each extension module of dpnp keeps a 1-byte", Kind::sycl_usm,
     "/dpctl/memory/_memory.cpython-311.so dpnp_capi::get()"},
    {"dpnp frees", Kind::sycl_usm, "/dpnp/tensor/_tensor_impl.cpython-311.so", Ownership::leaked, kRunning},
    {"oneMKL frees", Kind::sycl_usm, "oneapi::mkl::gpu::alloc_temp_buffer_usm()", Ownership::leaked, kRunning},
    {"PyTorch keeps", Kind::sycl_context, "/libc10_xpu.so"},
    {"PyTorch makes", Kind::sycl_queue, "/libsycl.so.8 c10::xpu::getStreamFromPool()"},
    {"PyTorch's allocator", Kind::sycl_event, "c10::xpu::XPUCachingAllocator::DeviceCachingAllocator::insert_events()"},
    {"PyTorch caches", Kind::sycl_usm, "at::xpu::XPUCachingHostAllocatorImpl::allocate_host_memory()"},
    {"Triton", Kind::sycl_kernel, "/cache/spirv_utils.cpython-312-x86_64-linux-gnu.so"},
    {"oneDNN", Kind::sycl_queue, "dnnl::impl::gpu::engine_t::get_service_stream()"},
    {"XLA keeps", Kind::sycl_queue, "stream_executor::sycl::SyclStreamPool::InitStreamPool()"},
    {"XLA never", Kind::module_build_log, "stream_executor::sycl::SyclExecutor::LoadKernel()"},
};

Report report_for(const KnownCase& known, std::uint64_t count = 1) {
  Finding finding{.type = known.type,
                  .kind = known.kind,
                  .function = std::string(known.function),
                  .amount = {count, count},
                  .shares = {{0, count}},
                  .ownership = known.ownership};
  for (const std::string_view frame : split(known.frames, " ")) {
    (contains(frame, "/") ? finding.stack.emplace_back().module : finding.stack.emplace_back().function) = frame;
  }
  finding.stack.push_back({"main", "app.cpp", 1, "/app"});
  if (known.problem) finding.access = {.problem = known.problem};
  Report report{.processes = {Process{.ending = {known.ending}}}, .findings = {finding}};
  apply_built_in_rules(report);
  return report;
}

bool stays_open(const KnownCase& known, std::uint64_t count = 1) {
  const Report report = report_for(known, count);
  return !report.findings.empty() && report.findings[0].is_open();
}

TEST(BuiltInRules, CoverTheirLibrariesAndNotTheProgram) {
  for (KnownCase known : kKnownCases) {
    const Report report = report_for(known);
    if (known.type == FindingType::leak) {
      EXPECT_TRUE(report.findings.at(0).suppressed_by.starts_with(std::string(kBuiltInRule).append(known.reason)))
          << known.reason;
    } else {
      EXPECT_TRUE(report.findings.empty()) << known.reason;
    }
    known.frames = "/libsycl.so.8 own()";
    EXPECT_TRUE(stays_open(known)) << known.reason;
  }
}

TEST(BuiltInRules, EachHaveACase) {
  for (const Rule& rule : built_in_rules()) {
    EXPECT_TRUE(std::ranges::any_of(kKnownCases, [&](const KnownCase& known) {
      return rule.reason.starts_with(known.reason);
    })) << rule.text;
  }
}

TEST(BuiltInRules, StopAtTheirMaxAndSaySo) {
  const KnownCase events{"", Kind::sycl_event, "/libc10_xpu.so"};
  EXPECT_FALSE(stays_open(events, 16));
  EXPECT_TRUE(report_for(events, 16).rules.empty());
  EXPECT_TRUE(stays_open(events, 17));
  EXPECT_EQ(report_for(events, 17).rules.at(0).excess, 17U);
}

TEST(BuiltInRules, LeaveASlabOpenThatHasALostArrayInIt) {
  Report report =
      report_for({"", Kind::memory, "Slab::Slab(Bucket&) /libpi_level_zero.so /libDPCTLSyclInterface.so.0"});
  report.findings.at(0).status = Status::open;
  report.findings.at(0).lost_reference = true;
  apply_built_in_rules(report);
  EXPECT_TRUE(report.findings.at(0).is_open());
}

TEST(BuiltInRules, HoldOnlyInTheStateThatTheyName) {
  EXPECT_TRUE(stays_open({"", Kind::sycl_event, "/dpnp/tensor/_tensor_impl.cpython-311.so"}));
  EXPECT_TRUE(stays_open({"", Kind::sycl_usm, "/dpctl/libDPCTLSyclInterface.so.0"}));
  EXPECT_TRUE(stays_open({.frames = "dpnp::tensor::kernels::indexing::masked_extract",
                          .type = FindingType::out_of_bounds,
                          .problem = channel::Problem::out_of_bounds}));
  EXPECT_TRUE(stays_open({"", Kind::memory, "ur_sanitizer_layer::asan::urUSMDeviceAlloc()"}));
}

TEST(BuiltInRules, LeaveWhatALibraryMakesForTheProgram) {
  EXPECT_TRUE(stays_open({"", Kind::sycl_queue, "/libsycl.so.8 callback() /libc10_xpu.so"}));
  EXPECT_TRUE(
      stays_open({"", Kind::sycl_usm, "/dpctl/memory/_memory.cpython-311.so /dpnp/tensor/_usmarray.cpython-311.so"}));
  EXPECT_TRUE(
      stays_open({"", Kind::sycl_usm, "/dpctl/memory/_memory.cpython-311.so /dpctl/memory/_memory.cpython-311.so"}));
}

}  // namespace
}  // namespace zeleak
