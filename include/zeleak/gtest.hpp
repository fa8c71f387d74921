// Fails exactly the GoogleTest test that leaked or caused an error. In main, after InitGoogleTest:
//
//   zeleak::install_gtest_listener();
//
// It does nothing unless libzeleak.so is preloaded. What SetUpTestSuite and environments make belongs to no test.
#pragma once

#include <gtest/gtest.h>
#include <zeleak/zeleak.h>

namespace zeleak {

class GTestListener : public testing::EmptyTestEventListener {
 public:
  void OnTestStart(const testing::TestInfo& test) override {
    zeleak_set_label((std::string(test.test_suite_name()) + "." + test.name()).c_str());
    mark_ = zeleak_mark();
  }

  // The fixture has been destroyed by now. Listeners hear of the end in reverse order, so the printer sees the failure.
  void OnTestEnd(const testing::TestInfo& test) override {
    zeleak_set_label(nullptr);
    if (const size_t errors = zeleak_report_errors_since(mark_)) {
      ADD_FAILURE_AT(test.file(), test.line()) << "the test caused " << errors << " error(s); see stderr";
    }
    if (const size_t leaked = zeleak_report_since(mark_)) {
      ADD_FAILURE_AT(test.file(), test.line()) << "the test left " << leaked << " object(s) live; see stderr";
    }
  }

 private:
  zeleak_mark_t mark_ = 0;
};

inline void install_gtest_listener() { testing::UnitTest::GetInstance()->listeners().Append(new GTestListener); }

}  // namespace zeleak
