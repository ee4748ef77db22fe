#include "core/settings/store.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>

#include "core/base/ownership.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

constexpr std::string_view kUserField = "{user}";
constexpr std::array<std::string_view, 4> kDateFields = {"{date}", "{year}", "{month}", "{day}"};
constexpr std::size_t kNowhere = std::string_view::npos;

std::size_t first_date_field(std::string_view text) {
  std::size_t first = kNowhere;
  for (const std::string_view field : kDateFields) first = std::min(first, text.find(field));
  return first;
}

bool is_folder_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && name.find_first_of("/{") == kNowhere;
}

std::string name_of_account() {
  std::vector<char> strings(16384);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr && is_folder_name(entry.pw_name) ? entry.pw_name : std::to_string(geteuid());
}

// USER may be wrong, as after `su`. But if it names a folder that we own, it is trusted, which saves every
// rank a query to the site's user database.
std::string user_in(const Path& root, const std::string& part, std::string_view claimed) {
  const Path folder = root / replace_all(part, kUserField, claimed);
  struct stat status {};
  const bool is_ours = is_folder_name(claimed) && stat(folder.c_str(), &status) == 0 &&
                       status.st_uid == geteuid() && owner_of_path(folder) == Owner::this_user;
  return is_ours ? std::string(claimed) : name_of_account();
}

void make_private_folder(const Path& folder) {
  if (lets_anyone_replace(folder.parent_path())) {
    throw std::runtime_error(fmt::format("any user could replace the runs in {}; it needs `chmod +t`",
                                         folder.parent_path().native()));
  }
  Owner owner = owner_of_path(folder);
  if (owner == Owner::nobody) {
    if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw_file_error("make the folder", folder);
    owner = owner_of_path(folder);
  }
  if (owner == Owner::nobody) throw_file_error("find", folder);
  if (owner == Owner::another_user) throw std::runtime_error(folder.native() + " belongs to another user");
}

}  // namespace

Store::Store(const Path& start, std::string_view pattern, const Environment& environment) {
  const std::size_t first_field = std::min(pattern.find(kUserField), first_date_field(pattern));
  const std::size_t plain = first_field == kNowhere ? pattern.size() : pattern.rfind('/', first_field) + 1;
  root_ = folder_from(start, start.empty() && plain == 0 ? "." : pattern.substr(0, plain));
  for (const std::string_view part : split(pattern.substr(plain), '/')) {
    if (!part.empty() && part != ".") parts_.emplace_back(part);
  }
  if (pattern.find(kUserField) != kNowhere) user_ = user_in(root_, parts_[0], value_of(environment, "USER"));
}

std::string Store::clean_pattern(std::string_view typed) {
  std::string pattern(typed);
  const std::string upper = upper_case(typed);
  const auto lower = [&](std::string_view field) {
    for (std::size_t at = 0; (at = upper.find(upper_case(field), at)) != kNowhere; ++at)
      pattern.replace(at, field.size(), field);
  };
  lower(kUserField);
  std::ranges::for_each(kDateFields, lower);
  const std::size_t user = pattern.find(kUserField);
  if (user != kNowhere && pattern.find('/', first_date_field(pattern)) < user)
    throw std::invalid_argument("{user} before the date, since users cannot share a day's folder");
  return pattern;
}

std::string Store::unknown_field(std::string_view pattern) {
  for (std::size_t open = 0; (open = pattern.find('{', open)) != kNowhere; ++open) {
    const std::size_t close = pattern.find('}', open);
    if (close == kNowhere) break;
    const std::string_view word = pattern.substr(open, close + 1 - open);
    if (word != kUserField && first_date_field(word) != 0) return std::string(word);
  }
  return {};
}

bool Store::is_dated() const {
  return std::ranges::any_of(parts_,
                             [](const std::string& part) { return first_date_field(part) != kNowhere; });
}

std::string Store::part_at(const std::string& part, std::time_t time) const {
  std::tm date{};
  gmtime_r(&time, &date);
  std::string name = replace_all(part, "{date}", "{year}-{month}-{day}");
  name = replace_all(std::move(name), "{year}", std::to_string(date.tm_year + 1900));
  name = replace_all(std::move(name), "{month}", fmt::format("{:02}", date.tm_mon + 1));
  name = replace_all(std::move(name), "{day}", fmt::format("{:02}", date.tm_mday));
  return replace_all(std::move(name), kUserField, user_);
}

Path Store::folder_at(std::time_t time) const {
  Path folder = root_;
  for (const std::string& part : parts_) folder /= part_at(part, time);
  return folder;
}

Path Store::top() const {
  Path folder = root_;
  for (const std::string& part : parts_) {
    if (first_date_field(part) != kNowhere) break;
    folder /= part_at(part, 0);
  }
  return folder;
}

Path Store::make_folder_at(std::time_t time) const {
  if (user_.empty()) {
    Path folder = folder_at(time);
    make_folders(folder);
    return folder;
  }
  Path folder = root_;
  make_folders(folder);
  for (const std::string& part : parts_) make_private_folder(folder /= part_at(part, time));
  return folder;
}

}  // namespace taushim
