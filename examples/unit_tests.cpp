// With the listener, exactly the GoogleTest test that leaks fails.
#include <zeleak/gtest.hpp>

#include "device.hpp"

class Buffer : public testing::Test {
 protected:
  void SetUp() override { zeMemAllocDevice(device.context, &kDeviceMemory, 4096, 0, device.handle, &memory); }

  Device device;
  void* memory = nullptr;
};

TEST_F(Buffer, IsFreed) { EXPECT_EQ(zeMemFree(device.context, memory), ZE_RESULT_SUCCESS); }

TEST_F(Buffer, IsForgotten) { EXPECT_NE(memory, nullptr); }

TEST_F(Buffer, IsKeptOnPurpose) {
  zeleak_ignore(memory);
  EXPECT_NE(memory, nullptr);
}

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  zeleak::install_gtest_listener();
  return RUN_ALL_TESTS();
}
