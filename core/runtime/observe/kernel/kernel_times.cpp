#include "core/runtime/observe/kernel/kernel_times.hpp"

#include "core/format/record_bytes.hpp"
#include "core/runtime/observe/kernel/system_calls.hpp"

namespace taushim {

void KernelTimes::add(Place place, double seconds) {
  constexpr std::size_t kMostRecords = 2048;
  if (!(seconds > 0)) return;
  if (records_.size() >= kMostRecords && !records_.contains(place))
    place = {place.cause, 0, kernel::kUnknownCall};
  format::KernelTime*& record = records_[place];
  if (record == nullptr) {
    record = static_cast<format::KernelTime*>(
        block_.append(format::encode(format::KernelTime{.callers = place.callers, .cause = place.cause},
                                     kernel::name_of_system_call(place.system_call), "")));
  }
  if (record != nullptr) record->seconds += seconds;
}

void KernelTimes::divide(double seconds, const Weights& weights) {
  const double sum = sum_of(weights);
  for (const auto& [place, weight] : weights) add(place, weight > 0 ? seconds * weight / sum : 0);
}

double KernelTimes::sum_of(const Weights& weights) {
  double sum = 0;
  for (const auto& [place, weight] : weights) sum += weight;
  return sum;
}

}  // namespace taushim
