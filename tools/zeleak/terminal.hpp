// The full-screen terminal of `zeleak watch`, which is put back as it was however the command ends.
#pragma once

#include <termios.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

namespace zeleak::command {

class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  struct Size {
    std::size_t rows;
    std::size_t columns;
  };
  static Size size();
  static void draw(const std::vector<std::string>& lines);

  // Returns early when the screen needs drawing again. False: the user has asked to quit.
  bool wait(double seconds);

 private:
  void enter();
  void leave() const;

  os::Descriptor signals_;
  std::optional<termios> original_;  // of stdin, if that is the terminal too
};

}  // namespace zeleak::command
