#include "core/runtime/record/block/communicator_records.hpp"

#include <atomic>
#include <cstring>

#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {

format::Communicator* CommunicatorRecords::add(format::Communicator facts,
                                               std::span<const format::RankRun> local,
                                               std::span<const format::RankRun> remote) {
  if (clock_.state() == RunClock::State::stopped) return nullptr;
  std::string runs;
  if (files_ != nullptr) {
    facts.local_runs = static_cast<std::uint32_t>(local.size());
    facts.remote_runs = static_cast<std::uint32_t>(remote.size());
    runs.append(format::bytes_of(local)).append(format::bytes_of(remote));
  }
  const std::lock_guard lock(mutex_);
  facts.id = count_++;
  const std::string bytes = format::encode(facts, runs);
  const auto spare = spare_.find(static_cast<std::uint32_t>(bytes.size()));
  if (spare == spare_.end() || spare->second.empty()) {
    auto* const record = static_cast<format::Communicator*>(block_.append(bytes));
    if (record == nullptr) annotations_.count_drop();
    return record;
  }

  format::Communicator* const record = spare->second.back();
  spare->second.pop_back();
  // Readers skip it meanwhile, so a kill leaves no mixture of the old and the new.
  const std::atomic_ref kind(record->header.kind);
  kind.store(format::Kind::padding);
  std::memcpy(reinterpret_cast<char*>(record) + sizeof facts.header, bytes.data() + sizeof facts.header,
              bytes.size() - sizeof facts.header);
  kind.store(format::Kind::communicator);
  return record;
}

void CommunicatorRecords::free(format::Communicator& record) noexcept {
  constexpr std::size_t kBytesPerWrite = std::size_t{128} << 10;
  if (clock_.state() == RunClock::State::stopped) return;
  const ErrnoScope keep_errno;
  const std::lock_guard lock(mutex_);
  record.handle = 0;
  try {
    freed_.push_back(&record);
    freed_bytes_ += record.header.size;
    if (files_ != nullptr && freed_bytes_ < kBytesPerWrite) return;
    // After a write that failed, the file may end in half a record.
    if (files_ != nullptr && !has_lost_some_) has_lost_some_ = !save_freed();
    for (freed_bytes_ = 0; !freed_.empty(); freed_.pop_back())
      spare_[freed_.back()->header.size].push_back(freed_.back());
  } catch (const std::bad_alloc&) {
    // The records stay as they are.
  }
  if (has_lost_some_) annotations_.add_note("the trace lacks the members of some communicators");
}

bool CommunicatorRecords::save_freed() {
  std::string bytes;
  for (const format::Communicator* record : freed_)
    bytes.append(reinterpret_cast<const char*>(record), record->header.size);
  if (!files_->store(JournalFiles::kCommunicators, saved_bytes_, bytes)) return false;
  saved_bytes_ += bytes.size();
  return true;
}

}  // namespace taushim
