#include "core/runtime/observe/files/descriptor_accounts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace taushim {
namespace {

using FileCounts = FileCalls::Counts;

constexpr std::array kFileFigures = {&FileCounts::main_ticks, &FileCounts::other_ticks,
                                     &FileCounts::bytes_read, &FileCounts::bytes_written,
                                     &FileCounts::transfers};

void add_counts(FileCounts& sum, const FileCounts& part) {
  for (const auto figure : kFileFigures) sum.*figure += part.*figure;
}

// Empty if there is no such link.
std::string target_of_link(const std::string& link) {
  std::error_code ignored;
  std::string target = std::filesystem::read_symlink(link, ignored).native();
  if (constexpr std::string_view kMark = " (deleted)"; target.ends_with(kMark))
    target.resize(target.size() - kMark.size());
  return target;
}

}  // namespace

void DescriptorAccounts::update(bool is_last) {
  // A look-up takes a few microseconds.
  look_ups_left_ = is_last ? FileCalls::kDescriptors : 128;
  checks_left_ = 16;
  const std::uint64_t changes = calls_.changes();
  const bool has_lost_changes = changes - next_change_ > FileCalls::kKeptChanges;
  if (has_lost_changes) next_change_ = changes - FileCalls::kKeptChanges;
  if (const std::uint32_t moves = calls_.folder_changes();
      moves != folders_[1].first || folders_[1].second.empty()) {
    std::string folder = target_of_link(thread_folder_ + "cwd");
    if (moves == calls_.folder_changes()) folders_ = {std::move(folders_[1]), {moves, std::move(folder)}};
  }
  for (; next_change_ != changes; ++next_change_) {
    if (const auto change = calls_.change(next_change_)) apply(*change);
  }

  if (on_names_.file == nullptr) set_path(on_names_, std::string(format::kCallsOnNames));
  book(on_names_, calls_.on_names());

  accounts_.resize(static_cast<std::size_t>(calls_.descriptors_in_use()));
  of_everything_ = calls_.not_programs();
  for (int descriptor = 0; descriptor < std::ssize(accounts_); ++descriptor) {
    add_counts(of_everything_, calls_.counts_of(descriptor));
    sweep(descriptor, !is_last && !has_lost_changes);
  }
}

void DescriptorAccounts::apply(const FileCalls::Change& change) {
  if (change.descriptor >= std::ssize(accounts_))
    accounts_.resize(static_cast<std::size_t>(change.descriptor) + 1);
  Account& account = accounts_[change.descriptor];
  const auto ahead = static_cast<std::int32_t>(change.generation - account.generation);
  if (ahead <= 0) return;
  if (ahead > 1) set_path(account, "");
  book(account, change.before);
  account.generation = change.generation;
  account.is_behind = false;
  set_path(account, whole_path(change.folder, change.path.data(), change.folder_changes));
  account.was_seen_opened = account.kind != Kind::unknown;
  if (change.is_open && account.file != nullptr) ++account.file->second.opens;
}

void DescriptorAccounts::sweep(int descriptor, bool may_wait) {
  Account& account = accounts_[descriptor];
  const Counts counts = calls_.counts_of(descriptor);
  if (const std::uint32_t generation = calls_.generation_of(descriptor); generation != account.generation) {
    if (may_wait && !std::exchange(account.is_behind, true)) return;
    set_path(account, "");
    book(account, counts);
    account = {.generation = generation, .booked = account.booked};
    return;
  }
  if (counts.main_ticks == account.booked.main_ticks && counts.other_ticks == account.booked.other_ticks &&
      counts.transfers == account.booked.transfers)
    return;
  // Known descriptors are checked too, since one may have been reopened by calls that we do not wrap.
  const bool is_known = account.kind != Kind::unknown;
  const bool is_sure = (is_known ? checks_left_ : look_ups_left_)-- > 0 ? look_up(descriptor) : is_known;
  if (is_sure || !may_wait) book(account, counts);
}

bool DescriptorAccounts::look_up(int descriptor) {
  Account& account = accounts_[descriptor];
  if (descriptor == FileCalls::kDescriptors - 1) return true;
  std::string target = target_of_link(fmt::format("{}fd/{}", thread_folder_, descriptor));
  // The launcher forwards these two through a pipe or a terminal, and a rank that prints much waits for it.
  if ((descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) && !target.empty() &&
      !FileCalls::is_file(target))
    target = format::kStandardStreams.at(static_cast<std::size_t>(descriptor - STDOUT_FILENO));
  if (calls_.generation_of(descriptor) != account.generation) return false;
  // The program's path may differ from the kernel's by a link to a folder.
  if (target.empty() ||
      (account.file != nullptr && Path(account.file->first).filename() == Path(target).filename()))
    return true;
  // The descriptor now names another file. Its latest counts may belong to either, so neither gets them.
  if (account.file != nullptr && FileCalls::is_file(target)) {
    set_path(account, "");
    book(account, calls_.counts_of(descriptor));
  }
  set_path(account, target);
  account.was_seen_opened = false;
  return true;
}

Ticks DescriptorAccounts::most_ticks_for(std::uint64_t transfers, std::uint64_t bytes) const {
  constexpr double kMillisecondsPerCall = 5e-3, kMillisecondsPerByte = 4e-6;
  return static_cast<Ticks>((kMillisecondsPerCall * static_cast<double>(transfers) +
                             kMillisecondsPerByte * static_cast<double>(bytes)) *
                            static_cast<double>(recorder_.clock().ticks_per_millisecond()));
}

FileNames::Named* DescriptorAccounts::file_of(int descriptor) {
  if (descriptor < 0 || descriptor >= FileCalls::kDescriptors) return nullptr;
  if (descriptor >= std::ssize(accounts_)) accounts_.resize(static_cast<std::size_t>(descriptor) + 1);
  const Account& account = accounts_[descriptor];
  if (calls_.generation_of(descriptor) != account.generation) return nullptr;
  return look_up(descriptor) ? account.file : nullptr;
}

bool DescriptorAccounts::is_no_file(int descriptor) const {
  if (descriptor < 0 || descriptor >= std::ssize(accounts_)) return true;
  if (calls_.generation_of(descriptor) == accounts_[descriptor].generation)
    return accounts_[descriptor].kind == Kind::no_file;
  const std::string target = target_of_link(fmt::format("{}fd/{}", thread_folder_, descriptor));
  return !target.empty() && !FileCalls::is_file(target);
}

std::string DescriptorAccounts::whole_path(int folder, std::string_view typed, std::uint32_t folder_changes) {
  if (typed.empty()) return {};
  std::string_view start = typed.starts_with('/') ? "/" : "";
  if (start.empty() && folder == AT_FDCWD) {
    for (const auto& [moves, path] : folders_)
      start = moves == folder_changes && !path.empty() ? path : start;
  } else if (start.empty() && folder >= 0 && folder < std::ssize(accounts_) &&
             accounts_[folder].was_seen_opened && accounts_[folder].file != nullptr) {
    start = accounts_[folder].file->first;
  }
  return start.empty() ? "" : folder_from(start, typed).native();
}

// An empty path means that the file is unknown.
void DescriptorAccounts::set_path(Account& account, const std::string& path) {
  FileNames::Named* const file = FileCalls::is_file(path) ? &names_.hold(path) : nullptr;
  if (account.file != nullptr) names_.release(*account.file);
  account.file = file;
  account.kind = path.empty() ? Kind::unknown : file != nullptr ? Kind::file : Kind::no_file;
}

void DescriptorAccounts::book(Account& account, const Counts& counts) {
  Counts news;
  for (const auto figure : kFileFigures)
    news.*figure = counts.*figure - std::min(counts.*figure, account.booked.*figure);
  add_counts(account.booked, news);
  const bool is_unsure =
      std::exchange(account.booked.unsure_calls, counts.unsure_calls) != counts.unsure_calls;
  if (account.kind == Kind::no_file) return;
  if (account.kind == Kind::unknown && is_unsure) {
    // It may have been a pipe or a socket, and waiting on those is no file I/O.
    const Ticks most = most_ticks_for(news.transfers, news.bytes_read + news.bytes_written);
    news.main_ticks = std::min(news.main_ticks, most);
    news.other_ticks = std::min(news.other_ticks, most);
  }
  add_counts(of_files_, news);
  if (account.file == nullptr) return;
  FileNames::Entry& file = account.file->second;
  file.ticks += news.main_ticks + news.other_ticks;
  file.bytes_read += news.bytes_read;
  file.bytes_written += news.bytes_written;
}

}  // namespace taushim
