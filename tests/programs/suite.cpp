// A GoogleTest suite whose tests share a SYCL queue.
#include <zeleak/gtest.hpp>

void make_queue();
void launch_kernel(int number);
void write_at(int index);
int read_early();
void* allocate(std::size_t bytes);

class Kernels : public testing::TestWithParam<int> {};
TEST_P(Kernels, Launch) { EXPECT_NO_THROW(launch_kernel(GetParam())); }
INSTANTIATE_TEST_SUITE_P(, Kernels, testing::Range(0, 5));

TEST(Memory, IsForgotten) { EXPECT_NE(allocate(256), nullptr); }

TEST(Memory, IsOverrun) { EXPECT_NO_THROW(write_at(1)); }
TEST(Memory, IsWritten) { EXPECT_NO_THROW(write_at(0)); }
TEST(Memory, IsReadEarly) { EXPECT_NO_THROW(read_early()); }
TEST(Memory, IsOverrunAgain) { EXPECT_NO_THROW(write_at(1)); }

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  zeleak::install_gtest_listener();
  make_queue();
  return RUN_ALL_TESTS();
}
