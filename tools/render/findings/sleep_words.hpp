#pragma once

#include <string_view>

namespace taushim {

/// What a rank sleeps for, by its system call, and what to do about it.
struct SleepWords {
  std::string_view reason;
  std::string_view for_user;
  std::string_view for_developer;
};

SleepWords sleep_words(std::string_view call);

}  // namespace taushim
