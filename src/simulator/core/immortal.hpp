#pragma once

namespace zesim {

// A state with no destructor: destroy calls come after every one has run.
template <class T>
[[gnu::always_inline]] inline T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace zesim
