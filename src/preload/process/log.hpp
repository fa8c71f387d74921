// The library's log. spdlog stays behind this header, which keeps it out of the files on the hot path.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace spdlog {
class logger;
}

namespace zeleak::preload {

class Log {
 public:
  enum class Level : std::uint8_t { trace, debug, info, warn, error, critical, off };  // as spdlog numbers them

  // `descriptor` is asked before each line, and says -1 if there is nowhere to write.
  Log(const std::string& level, std::function<int()> descriptor);

  // Ask before formatting.
  [[nodiscard]] bool wants(Level level) const { return level >= level_; }
  void write(Level level, std::string_view message) const;

 private:
  Level level_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace zeleak::preload
