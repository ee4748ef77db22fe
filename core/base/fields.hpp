#pragma once

#include <tuple>
#include <type_traits>

/// Lists a struct's members, so that `encode_value` can serialise it. Every member is bound by
/// name, so the compiler objects when the struct gains one that is not listed.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAUSHIM_FIELDS(Struct, ...)                          \
  template <class Same>                                      \
  requires std::is_same_v<std::remove_const_t<Same>, Struct> \
  auto fields_of(Same& value) {                              \
    auto& [__VA_ARGS__] = value;                             \
    return std::tie(__VA_ARGS__);                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
