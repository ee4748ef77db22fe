#pragma once

#include <exception>
#include <stdexcept>

#include "core/base/guest.hpp"

namespace taushim::ttf {

/// What a `Ttf_FileHandleT` points to.
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  virtual ~Handle() = default;
};

/// Null if `handle` is null or of the other kind.
template <class Kind>
Kind* handle_as(void* handle) {
  return dynamic_cast<Kind*>(static_cast<Handle*>(handle));
}

/// Runs `step`. If it throws, says why and returns `failure`, since callers are written in C.
template <class Result, class Step>
Result or_else(Result failure, Step step) {
  try {
    return step();
  } catch (const std::exception& error) {
    say(error.what());
    return failure;
  }
}

inline const char* required(const char* text) {
  if (text == nullptr) throw std::invalid_argument("Ttf: a name is NULL");
  return text;
}

}  // namespace taushim::ttf
