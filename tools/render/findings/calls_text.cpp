// The words for causes that are blamed on a set of MPI sites.
#include "tools/render/findings/subject.hpp"

namespace taushim {
namespace {

std::string time_spent(const SiteCosts& costs, const Subject& subject, std::string_view doing) {
  return fmt::format("{} time {}{}, {}in {}. {}", subject.ranks_that("spend"), doing,
                     costs.seconds < subject.finding.seconds ? subject.others_wait() : "",
                     costs.is_spread ? "most of all " : "", subject.site(), subject.cost());
}

std::string calls_in(const SiteCosts& costs, const Subject& subject) {
  return subject.amount(costs.seconds,
                        fmt::format("in {} calls at {}", readable_count(static_cast<double>(costs.calls)),
                                    counted(costs.sites, "site")));
}

std::string time_of_a_call(const SiteCosts& costs) {
  return readable_seconds(costs.seconds / static_cast<double>(std::max<std::uint64_t>(costs.calls, 1)));
}

std::string io_advice(causes::SlowIo::Access access, const Subject& subject) {
  using Access = causes::SlowIo::Access;
  const std::string less = "Ask for output less often, if the input allows it";
  if (access == Access::no_data)
    return subject.advice(less + ".", "keep files open, and flush once after many writes.");
  if (access == Access::large_pieces)
    return subject.advice(less + ", or stripe the file over more storage servers.",
                          "overlap the transfer with computing (MPI_File_iwrite).");
  return subject.advice(less + ".",
                        access == Access::small_pieces
                            ? "gather the data into blocks of a megabyte or more, or use collective calls "
                              "(MPI_File_write_at_all)."
                            : "gather the data into blocks of a megabyte or more before each call.");
}

}  // namespace

FindingText words_for(const causes::NoProgress& cause, const Subject& subject) {
  const std::optional<int> target = subject.finding.late_rank;
  const std::string setting = subject.lines.progress_thread();
  return {"no_progress",
          fmt::format("{} in {} because its target{} stays out of MPI. {}", subject.ranks_that("wait"),
                      subject.site(), target ? fmt::format(", rank {},", *target) : "", subject.cost()),
          fmt::format("{}. This MPI completes one-sided access only while the target is in one of its calls. "
                      "Ranks that queue for one exclusive lock would look the same.",
                      calls_in(cause.costs, subject)),
          subject.advice(
              setting.empty()
                  ? "Use a transport that needs no help from the target; Open MPI has --mca osc ucx for that."
                  : fmt::format("Set {}, and leave each rank a spare core for that thread.", setting),
              "let the target call MPI_Iprobe now and then while it computes.")};
}

FindingText words_for(const causes::Polling& cause, const Subject& subject) {
  return {"polling", time_spent(cause.costs, subject, "polling for messages that have not arrived"),
          fmt::format("{}, of which {} found nothing. No rank has more work in all.",
                      calls_in(cause.costs, subject),
                      readable_count(static_cast<double>(cause.costs.failed_polls))),
          subject.advice("",
                         "do useful work between polls, or send sooner. Blocking in MPI_Wait or MPI_Probe "
                         "alone frees the CPU, and gains no time.")};
}

FindingText words_for(const causes::SlowTransport& cause, const Subject& subject) {
  const std::vector<std::string> settings = subject.lines.transport_settings();
  const std::string fabric(subject.job.metadata_value("Fabric Devices"));
  return {"slow_transport",
          fmt::format("{} over TCP, although {}. {}",
                      cause.is_within_hosts ? "Ranks on one host talk" : "Ranks talk",
                      cause.is_within_hosts ? "shared memory is much quicker"
                                            : "the hosts have a faster fabric (" + fabric + ")",
                      subject.cost()),
          fmt::format("{}. The ranks' TCP sockets carried their messages, and a call takes {}.",
                      calls_in(cause.costs, subject), time_of_a_call(cause.costs)),
          !settings.empty()       ? fmt::format("Run without {}, so that MPI chooses its best transport.",
                                                fmt::join(settings, " and "))
          : cause.is_within_hosts ? "Look for a setting that turns shared memory off, in MPI's own parameter "
                                    "files too. In containers, the ranks must share /dev/shm."
                                  : fmt::format("Use an MPI that was built for {}, with UCX or libfabric. "
                                                "The administrators know which one that is.",
                                                fabric)};
}

FindingText words_for(const causes::SlowIo& cause, const Subject& subject) {
  const SiteCosts& costs = cause.costs;
  std::string evidence = calls_in(costs, subject) + ".";
  if (costs.bytes > 0) {
    evidence +=
        fmt::format(" They move {} in pieces of {} at {}/s a rank.", readable_value(Unit::bytes, costs.bytes),
                    readable_value(Unit::bytes, cause.piece_bytes),
                    readable_value(Unit::bytes, costs.bytes / costs.seconds));
  }
  return {"slow_io", time_spent(costs, subject, "on file I/O"), evidence, io_advice(cause.access, subject)};
}

FindingText words_for(const causes::TinyMessages& cause, const Subject& subject) {
  return {"tiny_messages",
          time_spent(cause.costs, subject,
                     "on a flood of messages of " + readable_value(Unit::bytes, cause.message_bytes)),
          fmt::format("{}. A call takes {}, which is latency and not bandwidth.",
                      calls_in(cause.costs, subject), time_of_a_call(cause.costs)),
          subject.advice(
              "", cause.is_collective
                      ? "combine the values of several calls into one, or make the call less often."
                      : "pack what goes to one rank into one message, with a buffer or a derived datatype.")};
}

FindingText words_for(const causes::Communication& cause, const Subject& subject) {
  return {
      "communication", time_spent(cause.costs, subject, "communicating"),
      fmt::format(
          "{}; there a call takes {}{}.{}", calls_in(cause.costs, subject),
          readable_seconds(cause.seconds_per_call),
          cause.bytes_per_call < 1 ? "" : " for " + readable_value(Unit::bytes, cause.bytes_per_call),
          subject.finding.confidence == Confidence::measured
              ? ""
              : " A short wait before each transfer would look the same; TAU_TRACE=1 tells the two apart."),
      subject.advice("Each rank has little work for what it sends, so fewer ranks or a larger problem would "
                     "use the cores better.",
                     "send less, or overlap the transfers with computing.")};
}

}  // namespace taushim
