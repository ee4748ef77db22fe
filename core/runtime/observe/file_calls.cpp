#include "core/runtime/observe/file_calls.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// The observer may read a text while it is written, and then checks or tolerates that.
[[gnu::no_sanitize_thread]] void store_path(format::PathText& text, std::string_view path) {
  const bool is_cut = path.size() >= text.size();
  volatile char* next = text.data();
  for (const char letter : std::string_view(is_cut ? "..." : "")) *next++ = letter;
  for (const char letter : path.substr(is_cut ? path.size() + 4 - text.size() : 0)) *next++ = letter;
  *next = '\0';
}

[[gnu::no_sanitize_thread]] format::PathText load_path(const format::PathText& text) {
  format::PathText copy{};
  const volatile char* const letters = text.data();
  for (std::size_t i = 0; i + 1 < copy.size() && (copy[i] = letters[i]) != '\0';) ++i;
  return copy;
}

// By the name alone, since fstat makes some network file systems write the file out.
bool is_file(std::string_view target) {
  if (target.starts_with("/dev/shm/")) return true;
  const auto starts = [&](std::string_view start) { return target.starts_with(start); };
  return starts("/") && std::ranges::none_of(std::array{"/dev/", "/proc/", "/sys/", "/memfd:"}, starts);
}

}  // namespace

void FileCalls::start(ThreadRecorder& main) noexcept {
  constexpr std::size_t kRoom = std::size_t{32} << 10;
  pthread_attr_t attributes;
  if (roomy_stack_.size == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* lowest = nullptr;
    std::size_t size = 0;
    if (pthread_attr_getstack(&attributes, &lowest, &size) == 0 && size > kRoom)
      roomy_stack_ = {reinterpret_cast<std::uintptr_t>(lowest) + kRoom, size - kRoom};
    pthread_attr_destroy(&attributes);
  }
  forget_descriptors();
  main_ = &main;
}

void FileCalls::forget_descriptors() noexcept {
  for (auto& memo : by_descriptor_) memo.store(0, kRelaxed);
}

std::uint32_t FileCalls::file_of(int descriptor) noexcept {
  if (descriptor < 0) return kNoFile;
  const std::uint64_t tag = static_cast<std::uint64_t>(descriptor) + 1;
  if (const std::uint64_t memo = memo_of(descriptor).load(kRelaxed); memo >> 8 == tag) return memo & 0xff;

  const ErrnoScope keep_errno;
  std::array<char, 32> link{"/proc/self/fd/"};
  std::to_chars(link.data() + std::strlen(link.data()), &link.back(), descriptor);
  // This may run on a tiny stack, so a very long path loses its end.
  std::array<char, 768> buffer;  // NOLINT(*-member-init)
  const ssize_t length = readlink(link.data(), buffer.data(), buffer.size());
  if (length <= 0) return kNoFile;
  std::string_view target(buffer.data(), static_cast<std::size_t>(length));
  if (constexpr std::string_view kMark = " (deleted)"; target.ends_with(kMark))
    target.remove_suffix(kMark.size());

  std::uint32_t file = kNoFile;
  if (is_file(target)) {
    if (is_naming_.test_and_set(std::memory_order_acquire)) return 0;
    file = entry_for(target);
    is_naming_.clear(std::memory_order_release);
  }
  memo_of(descriptor).store(tag << 8 | file, kRelaxed);
  return file;
}

// When all entries are in use, the cheapest gives way, but none of the latest, which have had no time to cost
// anything.
std::uint32_t FileCalls::entry_for(std::string_view path) noexcept {
  format::PathText text;
  store_path(text, path);
  std::uint32_t chosen = 0;
  for (std::uint32_t index = 1; index < kEntries; ++index) {
    const Entry& entry = entries_[index];
    if (entry.serial == 0) {
      chosen = index;
      break;
    }
    if (std::strcmp(entry.path.data(), text.data()) == 0) return index;
    const bool is_old = entry.serial + kEntries / 4 < serial_;
    if (is_old && (chosen == 0 || entry.ticks < entries_[chosen].ticks)) chosen = index;
  }
  Entry& entry = entries_[chosen];
  if (entry.serial.exchange(0) != 0) forget_descriptors();
  for (Count Entry::*figure : {&Entry::ticks, &Entry::bytes_read, &Entry::bytes_written})
    entries_[0].*figure += (entry.*figure).exchange(0);
  store_path(entry.path, path);
  entry.serial = ++serial_;
  return chosen;
}

bool FileCalls::goes_on(Ticks now) const {
  const Ticks millisecond = recorder_.ticks_per_millisecond();
  const Ticks longest_gap = std::min(1000 * millisecond, millisecond + 3 * main_call_.busy.load(kRelaxed));
  return now - std::min(now, main_call_.end.load(kRelaxed)) <= longest_gap;
}

void FileCalls::begin_on_main(const Call& call) noexcept {
  if (call.operation == Operation::opening) store_path(main_call_.opened_path, call.path);
  if (call.operation == Operation::opening || call.file != main_call_.file.load(kRelaxed) ||
      !goes_on(call.start)) {
    main_call_.begin.store(call.start, kRelaxed);
    main_call_.busy.store(0, kRelaxed);
  }
  main_call_.file.store(call.file, kRelaxed);
  main_call_.operation.store(call.operation, kRelaxed);
  main_call_.since.store(call.start, std::memory_order_release);
}

bool FileCalls::begin(Call& call, const ThreadRecorder* thread) noexcept {
  const ThreadRecorder* const main = main_.load(kRelaxed);
  const bool is_measured =
      main != nullptr && recorder_.is_recording() && (thread == nullptr || !thread->is_in_mpi_call());
  if (call.operation == Operation::closing) {
    call.file = is_measured ? file_of(call.descriptor) : kNoFile;
    memo_of(call.descriptor).store(0, kRelaxed);
  } else if (is_measured) {
    call.file = call.operation != Operation::opening ? file_of(call.descriptor)
                : call.path != nullptr               ? 0
                                                     : kNoFile;
  }
  if (!is_measured || call.file == kNoFile) return false;
  call.start = recorder_.now();
  if (thread == main) begin_on_main(call);
  return true;
}

void FileCalls::end(const Call& call, ThreadRecorder* thread, std::uint64_t bytes_read,
                    std::uint64_t bytes_written) noexcept {
  const Ticks now = recorder_.now();
  const Ticks spent = now - std::min(now, call.start);
  std::uint32_t file = call.file;
  if (call.operation == Operation::opening && call.descriptor >= 0) {
    memo_of(call.descriptor).store(0, kRelaxed);
    file = file_of(call.descriptor);
  }
  const bool is_main = thread != nullptr && thread == main_.load(kRelaxed);
  if (is_main) {
    main_call_.since.store(0, kRelaxed);
    main_call_.end.store(file == kNoFile ? 0 : now, kRelaxed);
    main_call_.busy.store(main_call_.busy.load(kRelaxed) + spent, kRelaxed);
    if (file != kNoFile) main_call_.file.store(file, kRelaxed);
  }
  if (file == kNoFile) return;

  Entry& entry = entries_[file];
  entry.ticks.fetch_add(spent, kRelaxed);
  (is_main ? main_ticks_ : other_ticks_).fetch_add(spent, kRelaxed);
  if (bytes_read != 0)
    entry.bytes_read.fetch_add(bytes_read, kRelaxed), bytes_read_.fetch_add(bytes_read, kRelaxed);
  if (bytes_written != 0)
    entry.bytes_written.fetch_add(bytes_written, kRelaxed), bytes_written_.fetch_add(bytes_written, kRelaxed);
  if (is_main && roomy_stack_.contains(__builtin_frame_address(0)))
    thread->note_file_call(call.caller, spent);
}

FileCalls::Totals FileCalls::totals(Ticks now) const {
  // In this order, a call that ends meanwhile is missed for once, and not counted twice.
  const Ticks ended = main_ticks_;
  const Ticks since = main_call_.since;
  return {ended + (since == 0 ? 0 : now - std::min(now, since)), other_ticks_, bytes_read_, bytes_written_,
          since != 0};
}

void FileCalls::publish(Ticks now) {
  const Ticks since = main_call_.since;
  for (std::uint32_t index = 0; index < kEntries; ++index) {
    const Entry& entry = entries_[index];
    auto& [record, named_for] = records_[index];
    const std::uint64_t serial = entry.serial;
    const Ticks ticks =
        entry.ticks + (since != 0 && main_call_.file == index ? now - std::min(now, since) : 0);
    if (record == nullptr && ticks != 0)
      record = static_cast<format::File*>(recorder_.block().append(format::encode(format::File{})));
    if (record == nullptr) continue;
    if (serial != named_for) record->path = load_path(entry.path);
    named_for = entry.serial == serial ? serial : UINT64_MAX;
    record->ticks = ticks;
    record->bytes_read = entry.bytes_read;
    record->bytes_written = entry.bytes_written;
  }
  publish_main_call(now);
  // Descriptors may have been closed and made again by calls that we do not see.
  forget_descriptors();
}

void FileCalls::publish_main_call(Ticks now) {
  const ThreadRecorder* const main = main_;
  const bool is_in_call = main_call_.since != 0;
  const bool is_busy =
      main != nullptr && (is_in_call || (goes_on(now) && main_call_.operation != Operation::closing));
  if (call_record_ == nullptr && is_busy)
    call_record_ =
        static_cast<format::FileCall*>(recorder_.block().append(format::encode(format::FileCall{})));
  if (call_record_ == nullptr) return;
  if (is_busy) {
    call_record_->thread = main->id();
    call_record_->operation = main_call_.operation;
    const bool is_opening = is_in_call && call_record_->operation == Operation::opening;
    call_record_->path = load_path(is_opening ? main_call_.opened_path : entries_[main_call_.file].path);
  }
  call_record_->since = is_busy ? main_call_.begin.load() : 0;
}

}  // namespace taushim
