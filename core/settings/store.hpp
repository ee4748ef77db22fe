#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"

namespace taushim {

/// The folders that a value of TAUSHIM_DIR stands for. It may have the fields `{user}`, `{date}`, `{year}`,
/// `{month}` and `{day}`. Dates are UTC's, since the nodes of a job need not agree on a time zone.
class Store {
 public:
  /// A relative `pattern` is resolved against `start`, in which fields are not expanded.
  Store(const Path& start, std::string_view pattern, const Environment& environment);

  /// `typed` with its fields in lower case. Throws std::invalid_argument if users would share a dated folder.
  static std::string clean_pattern(std::string_view typed);
  /// The first word in braces that is no field, or else nothing.
  static std::string unknown_field(std::string_view pattern);

  [[nodiscard]] bool is_dated() const;
  /// The folder for runs that start at `time`.
  [[nodiscard]] Path folder_at(std::time_t time) const;
  /// The folder that holds this user's runs of all dates.
  [[nodiscard]] Path top() const;
  /// The folder that holds all users' runs.
  [[nodiscard]] const Path& root() const { return root_; }

  /// Makes `folder_at(time)`. From the user's own folder down, new folders are private, and it throws if
  /// another user owns one or could replace it.
  [[nodiscard]] Path make_folder_at(std::time_t time) const;

 private:
  [[nodiscard]] std::string part_at(const std::string& part, std::time_t time) const;

  /// All that comes before the first folder with a field.
  Path root_;
  std::vector<std::string> parts_;
  /// Empty if the pattern has no `{user}`.
  std::string user_;
};

}  // namespace taushim
