// taushim-helper: the program that answers a running job's requests. See core/summary/job_requests.hpp.
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <iterator>

#include "core/base/guest.hpp"
#include "core/format/codec.hpp"
#include "core/format/rank_file.hpp"
#include "core/summary/job_requests.hpp"
#include "tools/analysis/devices/drivers.hpp"
#include "tools/analysis/symbols/resolver.hpp"
#include "tools/render/store/record_of.hpp"
#include "tools/render/text/ending_text.hpp"
#include "tools/render/text/status_text.hpp"
#include "tools/render/text/summary_text.hpp"

namespace taushim {
namespace {

void answer(Output& out, const NamesRequest& request) {
  out.write(encode_value(resolve_in_job(request.frames, request.program)));
}

void answer(Output& out, const SummaryRequest& request) {
  const Diagnosis diagnosis = diagnose(request.summary);
  if (request.run.empty())
    return write_summary(out, request.summary, diagnosis, "Rank 0 could not write its files");
  std::string files = "Files: " + request.run;
  if (request.profiles != request.run) files += ", profiles in " + request.profiles;
  if (request.traces != request.run) files += ", traces in " + request.traces;
  write_summary(out, request.summary, diagnosis, files + " (see `taushim report`)");
  if (request.summary.complete())
    out.print("{}{}", '\0', record_of_finished_job(request.summary, diagnosis).text());
}

void answer(Output& out, const StuckThreadRequest& request) {
  const RankData data = parse_rank_data(request.block);
  status::RankState rank = status::state_of(data, data.last_known, nullptr);
  rank.presence = status::Presence::running;
  rank.threads = {status::state_of(data, request.thread)};
  SymbolTable symbols;
  rank.threads[0].name_place(symbols, request.finds_names ? resolve_frames : FindNames());
  for (const std::string& line : status::state_lines({rank}, {}, false)) out.print("taushim: {}\n", line);
}

void answer(Output& out, const StuckJobRequest& request) {
  const status::JobStatus job(
      status::look_at(request.run, request.world_size, request.finds_names ? resolve_frames : FindNames()));
  out.print("taushim: the job as rank {} finds it:\n", request.rank);
  for (const std::string& line : status::status_lines(job, true)) out.print("taushim:   {}\n", line);
}

bool try_call_if_asked(std::string_view word) {
  if (std::ranges::count(kRiskyCallWords, word) == 0) return false;
  prctl(PR_SET_DUMPABLE, 0);  // So that it leaves no core file.
  syscall(word == "perf_event_open" ? SYS_perf_event_open : SYS_sched_setattr, nullptr, 0, -1, -1, 0);
  std::cout << "alive";
  return true;
}

bool read_devices_if_asked(std::string_view word) {
  if (word != DevicesRequest::kWord) return false;
  prctl(PR_SET_DUMPABLE, 0);         // So that a faulty driver leaves no core file.
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // So that one that stalls does not keep us after the job.
  std::vector<DeviceReading> readings = read_amd_devices("/sys");
  if (readings.empty()) readings = read_nvidia_devices("/sys");
  if (readings.empty()) throw std::runtime_error("neither NVML nor AMD's driver shows a device");
  std::cout << encode_value(readings);
  return true;
}

// The answer is written only once it is complete, since the job treats any output as the answer.
template <class Request>
bool answer_if_asked(std::string_view word) {
  if (word != Request::kWord) return false;
  MemoryOutput whole;
  answer(whole, decode_value<Request>(std::string(std::istreambuf_iterator<char>(std::cin), {})));
  StandardOutput out;
  out.write(whole.take());
  out.finish();
  return true;
}

}  // namespace
}  // namespace taushim

int main(int argc, char** argv) {
  using namespace taushim;
  std::ios::sync_with_stdio(false);
  try {
    const std::string_view word = argc == 2 ? argv[1] : "";
    if (answer_if_asked<NamesRequest>(word) || answer_if_asked<SummaryRequest>(word) ||
        answer_if_asked<StuckThreadRequest>(word) || answer_if_asked<StuckJobRequest>(word) ||
        try_call_if_asked(word) || read_devices_if_asked(word))
      return 0;
    say("this program is run by jobs under taushim; the command for users is `taushim`");
    return 2;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}
