#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <system_error>

#include "core/base/files.hpp"
#include "core/base/guest.hpp"
#include "core/format/record_walk.hpp"
#include "core/runtime/observe/kernel/filters.hpp"
#include "core/runtime/observe/samples/sample_source.hpp"

namespace taushim {
namespace {

// The kernel lists registers in the order of their numbers.
#if defined(__x86_64__)
constexpr std::uint64_t kRegisters =
    1U << PERF_REG_X86_CX | 1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP;
StackSample take_registers(std::string_view& record) {
  const auto [cx, fp, sp, ip] = format::take<std::array<std::uint64_t, 4>>(record);
  // The instruction `syscall` leaves its return address in RCX.
  return {.registers = {ip + 1, sp, fp}, .may_end_system_call = cx == ip};
}
#else
constexpr std::uint64_t kRegisters = std::uint64_t{15} << PERF_REG_ARM64_X29;
StackSample take_registers(std::string_view& record) {
  const auto [fp, link, sp, ip] = format::take<std::array<std::uint64_t, 4>>(record);
  return {.registers = {ip + 1, sp, fp, link}};
}
#endif

class KernelSamples final : public SampleSource {
 public:
  explicit KernelSamples(const Options& options)
      : seconds_(std::chrono::duration<double>(options.period).count()),
        page_(static_cast<std::size_t>(sysconf(_SC_PAGESIZE))),
        ring_bytes_(std::max(page_, 16 * options.stack_bytes)) {
    perf_event_attr event{};
    event.type = PERF_TYPE_SOFTWARE;
    event.size = PERF_ATTR_SIZE_VER3;
    event.config = options.page_faults != 0 ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_TASK_CLOCK;
    event.sample_period =
        options.page_faults != 0 ? options.page_faults : static_cast<std::uint64_t>(options.period.count());
    event.wakeup_events = options.wakes ? 1 : 0;
    event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    event.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = kRegisters;
    event.sample_stack_user = static_cast<std::uint32_t>(options.stack_bytes);
    event.exclude_kernel = event.exclude_hv = 1;
    // The event lasts as long as the mapping, which a forked child does not get.
    const auto opened =
        static_cast<int>(syscall(SYS_perf_event_open, &event, options.thread, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (opened < 0) throw std::system_error(errno, std::generic_category());
    file_.emplace(opened, Path());
    mapping_ = mmap(nullptr, page_ + ring_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, opened, 0);
    if (!options.wakes) file_.reset();
    // mmap reports the limit on locked memory as EPERM, which callers must not take for a refusal.
    if (mapping_ == MAP_FAILED) throw std::system_error(ENOMEM, std::generic_category());
  }
  KernelSamples(const KernelSamples&) = delete;
  KernelSamples& operator=(const KernelSamples&) = delete;
  ~KernelSamples() override { munmap(mapping_, page_ + ring_bytes_); }

  [[nodiscard]] int descriptor() const override { return file_ ? file_->descriptor() : -1; }

  double drain(const std::function<void(const StackSample&)>& visit) override {
    std::uint64_t lost = 0;
    auto& control = *static_cast<perf_event_mmap_page*>(mapping_);
    const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    for (std::uint64_t tail = control.data_tail; tail < head;) {
      std::string_view record = bytes_at(tail, sizeof(perf_event_header));
      const auto header = format::take<perf_event_header>(record);
      if (header.size < sizeof header) break;
      if (header.type == PERF_RECORD_LOST) {
        // The event's id comes before the count.
        record = bytes_at(tail + sizeof header + sizeof lost, sizeof lost);
        lost += format::take<std::uint64_t>(record);
      }
      const auto pass = [&] {
        std::atomic_ref(control.data_tail).store(tail += header.size, std::memory_order_release);
      };
      try {
        if (header.type == PERF_RECORD_SAMPLE) read(bytes_at(tail, header.size).substr(sizeof header), visit);
      } catch (...) {
        pass();
        throw;
      }
      pass();
    }
    return static_cast<double>(lost) * seconds_;
  }

 private:
  std::string_view bytes_at(std::uint64_t position, std::size_t size) {
    const std::string_view ring(static_cast<const char*>(mapping_) + page_, ring_bytes_);
    const std::string_view first = ring.substr(position % ring_bytes_, size);
    if (first.size() == size) return first;
    return wrapped_.assign(first).append(ring.substr(0, size - first.size()));
  }

  void read(std::string_view record, const std::function<void(const StackSample&)>& visit) const {
    const auto time_ns = format::take<std::uint64_t>(record);
    if (format::take<std::uint64_t>(record) != PERF_SAMPLE_REGS_ABI_64) return;
    StackSample sample = take_registers(record);
    sample.seconds = seconds_;
    sample.time_ns = time_ns;
    const auto room = format::take<std::uint64_t>(record);
    sample.stack = format::take(record, room);
    if (room != 0) sample.stack = sample.stack.substr(0, format::take<std::uint64_t>(record));
    visit(sample);
  }

  double seconds_;
  std::size_t page_;
  std::size_t ring_bytes_;
  void* mapping_ = nullptr;
  std::optional<File> file_;
  /// A contiguous copy of a record that wraps round the end of the ring.
  std::string wrapped_;
};

}  // namespace

std::unique_ptr<SampleSource> open_kernel_samples(const SampleSource::Options& options) {
  if (filter_may_kill(RiskyCall::perf_event_open)) throw std::system_error(EPERM, std::generic_category());
  return std::make_unique<KernelSamples>(options);
}

}  // namespace taushim
