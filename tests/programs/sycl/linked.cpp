// Device code in a library of its own, which the runtime must link to the kernels that call it.
#include <sycl/sycl.hpp>

SYCL_EXTERNAL int triple(int value) { return 3 * value; }
