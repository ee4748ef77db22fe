#include "core/runtime/observe/time_split.hpp"

#include <algorithm>

namespace taushim {

void TimeSplit::note_look(Place place, bool is_asleep) {
  sleep_.part[place] += is_asleep ? 1 : 0;
  sleep_.whole[place] += 1;
}

// Divides `amount` among the places by their rates. What exceeds one place's `room` goes to the others.
TimeSplit::ByPlace TimeSplit::share_out(double amount, const ByPlace& room, const Rates& rates) {
  ByPlace shares{};
  for (std::size_t round = 0; round < shares.size() && amount > 0; ++round) {
    ByPlace weights{};
    for (std::size_t place = 0; place < shares.size(); ++place)
      weights[place] = shares[place] < room[place] ? room[place] * rates.part[place] / rates.whole[place] : 0;
    const double per_weight = amount / std::max(weights[0] + weights[1] + weights[2], 1e-18);
    for (std::size_t place = 0; place < shares.size(); ++place) {
      const double before = shares[place];
      shares[place] = std::min(room[place], before + per_weight * weights[place]);
      amount -= shares[place] - before;
    }
  }
  return shares;
}

void TimeSplit::add(const Window& window) {
  if (window.elapsed <= 0) return;
  ByPlace left{};
  left[in_mpi] = std::clamp(window.in_mpi, 0.0, window.elapsed);
  left[in_file_call] = std::clamp(window.in_file_calls, 0.0, window.elapsed - left[in_mpi]);
  left[elsewhere] = window.elapsed - left[in_mpi] - left[in_file_call];

  unplaced_sleep_ += window.elapsed - window.on_cpu - window.cpu_wait;
  const double sleep = std::clamp(unplaced_sleep_, 0.0, window.elapsed);
  unplaced_sleep_ -= sleep;
  // A rank may lack a CPU only while it waits in MPI, as when it yields there. Only samples can show that,
  // and they may be off by a few either way.
  constexpr double kSampleError = 0.03;
  sampled_outside_mpi_ += window.sampled_outside_mpi;
  const double running = std::clamp(sampled_outside_mpi_ - kSampleError - totals_.on_cpu -
                                        totals_.on_cpu_in_file_calls - left[in_file_call],
                                    0.0, std::clamp(window.on_cpu, 0.0, left[elsewhere]));
  left[elsewhere] -= running;
  const ByPlace asleep = share_out(sleep, left, sleep_);
  const double in_file_calls = left[in_file_call];
  for (std::size_t place = 0; place < left.size(); ++place) left[place] -= asleep[place];

  const ByPlace waiting = share_out(window.cpu_wait, left, waiting_);
  left[elsewhere] += running;
  for (std::size_t place = 0; place < left.size(); ++place) {
    waiting_.part[place] += waiting[place];
    waiting_.whole[place] += left[place];
  }

  // A main thread that sleeps while the others work is waiting for them.
  const double others_io = std::min(asleep[elsewhere], window.others_in_file_calls);
  const double others_work = std::max(0.0, window.others_on_cpu - window.others_in_file_calls);
  totals_.io += in_file_calls - waiting[in_file_call] + others_io;
  totals_.cpu_wait += waiting[in_file_call] + waiting[elsewhere];
  totals_.blocked += std::max(0.0, asleep[elsewhere] - others_io - others_work);
  totals_.on_cpu += left[elsewhere] - waiting[elsewhere];
  totals_.on_cpu_in_mpi += left[in_mpi] - waiting[in_mpi];
  totals_.on_cpu_in_file_calls += left[in_file_call] - waiting[in_file_call];
}

}  // namespace taushim
