#pragma once

#include "tools/analysis/waits/team.hpp"
#include "tools/analyze/team_calls.h"

namespace taushim {

/// The processes of an MPI job.
class MpiTeam final : public Team {
 public:
  /// Starts MPI from `library`, or if that is empty from the usual library of the launcher. Throws.
  explicit MpiTeam(const std::string& library);

  void end() const { calls_->end(); }
  /// Ends all processes, for an error that the others do not know of.
  void abort() const { calls_->abort(1); }

  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int number() const override { return number_; }
  std::vector<std::string> exchange(std::vector<std::string> to_each) override;
  std::string broadcast(std::string bytes) override;
  std::uint64_t least(std::uint64_t value) override { return calls_->least(value); }
  void send(int process, const std::string& bytes) override {
    calls_->send(process, bytes.data(), static_cast<int>(bytes.size()));
  }
  std::string receive() override;

 private:
  const taushim_team_calls* calls_;
  int number_ = 0;
  int size_ = 1;
};

}  // namespace taushim
