#include "core/runtime/observe/files/file_names.hpp"

#include <algorithm>
#include <utility>

#include "core/format/record_bytes.hpp"

namespace taushim {
namespace {

constexpr std::size_t kFilesWithRecords = 127;
// Closed files are remembered, since a program may open them again.
constexpr std::size_t kClosedFilesKept = 1024;

format::File* add_file_record(LiveBlock& block) {
  return static_cast<format::File*>(block.append(format::encode(format::File{})));
}

void store_totals(format::File& record, const FileNames::Totals& totals) {
  record.ticks = totals.ticks;
  record.bytes_read = totals.bytes_read;
  record.bytes_written = totals.bytes_written;
  record.opens = totals.opens;
}

// The rows that are no paths, such as standard output, come first, so that they always have records.
bool is_costlier(const FileNames::Named* one, const FileNames::Named* other) {
  return std::pair(one->first.starts_with('('), one->second.ticks) >
         std::pair(other->first.starts_with('('), other->second.ticks);
}

}  // namespace

FileNames::Named& FileNames::hold(const std::string& path) {
  const auto [file, is_new] = files_.try_emplace(path);
  if (file->second.descriptors++ == 0 && !is_new) --unheld_;
  return *file;
}

void FileNames::release(Named& file) {
  if (--file.second.descriptors == 0) ++unheld_;
}

void FileNames::forget_cheapest() {
  std::vector<Named*> closed;
  for (Named& file : files_) {
    if (file.second.descriptors == 0 && file.second.record == nullptr) closed.push_back(&file);
  }
  if (closed.size() <= kClosedFilesKept / 2) return;
  const auto kept_end = closed.begin() + kClosedFilesKept / 2;
  std::nth_element(closed.begin(), kept_end, closed.end(), is_costlier);
  for (auto file = kept_end; file != closed.end(); ++file, --unheld_)
    files_.erase(files_.find((*file)->first));
}

void FileNames::publish(LiveBlock& block, const Totals& all) {
  if (unheld_ > kClosedFilesKept) forget_cheapest();
  std::vector<Named*> used;
  for (Named& file : files_) {
    if (file.second.ticks != 0) used.push_back(&file);
  }
  const auto shown_end = used.begin() + static_cast<std::ptrdiff_t>(std::min(used.size(), kFilesWithRecords));
  std::nth_element(used.begin(), shown_end, used.end(), is_costlier);
  for (auto file = shown_end; file != used.end(); ++file) {
    if ((*file)->second.record == nullptr) continue;
    spare_records_.push_back((*file)->second.record);
    store_totals(*std::exchange((*file)->second.record, nullptr), {});
  }

  Totals others = all;
  for (auto shown = used.begin(); shown != shown_end; ++shown) {
    auto& [path, file] = **shown;
    if (file.record == nullptr) {
      file.record = spare_records_.empty() ? add_file_record(block) : spare_records_.back();
      if (file.record == nullptr) continue;
      if (!spare_records_.empty()) spare_records_.pop_back();
      file.record->path = format::path_text(path);
    }
    store_totals(*file.record, file);
    others = {others.ticks - std::min(others.ticks, file.ticks), others.bytes_read - file.bytes_read,
              others.bytes_written - file.bytes_written, others.opens - std::min(others.opens, file.opens)};
  }
  if (other_files_ == nullptr &&
      (others.ticks | others.bytes_read | others.bytes_written | others.opens) != 0)
    other_files_ = add_file_record(block);
  if (other_files_ != nullptr) store_totals(*other_files_, others);
}

}  // namespace taushim
