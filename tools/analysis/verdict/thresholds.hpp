// Every figure at which a rule changes its answer. A share is of all ranks' time, unless its comment says
// otherwise.
#pragma once

#include <cstddef>

namespace taushim::thresholds {

// What is worth saying.

/// Two runs of one job differ by about this much, so a smaller loss could not be confirmed by mending it.
constexpr double kLeastShare = 0.05;
/// A few time slices. The scheduler alone can take that much from any rank.
constexpr double kLeastSecondsPerRank = 0.01;
/// A share that rests on fewer samples may be chance.
constexpr double kLeastSamples = 20;
/// Of the run's length. No finding promises less.
constexpr double kLeastGain = 0.02;
/// In a shorter run, the scheduler alone can take a finding's share.
constexpr double kShortestRunSeconds = 0.2;
/// A job that fails this soon has only started up, which says nothing of how it would have run.
constexpr double kShortestFailedRunSeconds = 1;
/// More than a reader acts on at once.
constexpr std::size_t kMostFindings = 5;
/// A change of launch or build is quick to try, so it comes before a change of code that gains up to this
/// much more.
constexpr double kEasyRemedyWeight = 1.5;
/// A healthy run spends this much on its own optimised computing.
constexpr double kHealthyShare = 0.9;
/// Of the worst rank's loss. A finding lists the ranks that lose at least this much.
constexpr double kListedRankShare = 0.25;
/// Of a cause's own time. Less waiting than this is not put down to it, since it may be chance.
constexpr double kLeastCausedWaiting = 0.2;
/// Of a finding's time. A site with more is its only one, and a site with less is not counted.
constexpr double kMainSiteShare = 0.9;
constexpr double kMinorSiteShare = 0.02;

// Kinds of time that every sound program has some of, and which therefore need a larger share.

constexpr double kSleepShare = 0.1;
constexpr double kKernelShare = 0.15;
constexpr double kPicklingShare = 0.1;
constexpr double kInterpreterShare = 0.2;
constexpr double kIdleThreadShare = 0.12;
constexpr double kTransferShare = 0.2;
/// Some rank is always a little late by chance, and the more ranks there are, the later.
constexpr double kMovingShare = 0.12;
constexpr double kUnevenSpeedShare = 0.15;
/// Nearly every step has some part that one rank does for the others.
constexpr double kOrderShareOfRun = 0.08;
/// The system and its file caches take a few percent from any job now and then.
constexpr double kCpuContentionShare = 0.1;

// Groups and phases.

/// Of a rank's run. Two ranks run the same code if both spend this much on one path to an MPI call.
constexpr double kSharedPathShare = 0.02;
/// Or if both take that path this often, as a part of their steps.
constexpr double kStepCalls = 10;
/// Of a group's ranks. A stretch is compared only if this many have it; a root's own branch is no stretch of
/// the others.
constexpr double kMostRanks = 0.75;
/// Bounds the memory and time of a verdict. The cheaper stretches are pooled.
constexpr std::size_t kMostStretches = 48;
/// A new phase begins where this much of the time moves from one part of the budget to another.
constexpr double kPhaseChange = 0.25;
/// Of the run. A shorter phase, or a shorter time without a cause, is not told apart.
constexpr double kShortestPhase = 0.04;
/// A cause is dated if its share outside those dates is under this part of its share inside.
constexpr double kDatedContrast = 1.0 / 3;
/// Of its time, the part that must lie within the dates.
constexpr double kDatedPart = 0.75;

// More work, or a slower core.

/// The speed of a shared core varies by up to 1.8 times. A rank that takes longer than this has more work.
constexpr double kBeyondSpeedRatio = 2;
/// The same where ranks also lack CPUs.
constexpr double kBeyondStarvingRatio = 2.5;
/// A core keeps one speed for seconds on end, so a ratio must hold for much longer to count as work.
constexpr double kSpeedSpellSeconds = 1;
/// Among more ranks, one is likelier to have a long slow spell. So this is needed for each doubling of them.
constexpr double kSteadyRunSeconds = 10;
/// A ratio holds if, in each of these parts of the run, its excess over 1 is within this share of the mean's.
constexpr std::size_t kSteadyParts = 4;
constexpr double kSteadyBand = 0.5;
/// A rank with this much more memory than the others has more data.
constexpr double kMoreMemoryRatio = 1.1;
/// A core seldom averages this much less than another over a whole run.
constexpr double kLargeRatio = 1.5;
/// So many cores of one host are not all slow by chance.
constexpr std::size_t kManyLateRanks = 4;
/// Samples differ beyond chance if they do so by this many standard deviations.
constexpr double kSampleDeviations = 3;
/// With less sampled time on the other ranks, profiles are not compared.
constexpr double kLeastSampledSeconds = 0.5;
/// Of a late rank's excess. If this much is in code where the other ranks spend far less, it is other work.
constexpr double kOtherWorkShare = 0.35;
/// Of the other hosts' clock rate. A lower one supports a finding on a host, and never makes one.
constexpr double kLowerClockRatio = 0.9;
/// No loads are exactly even. Where speed is not in question or cannot be examined, a smaller ratio is no
/// imbalance.
constexpr double kClearRatio = 1.25;
/// Of the late ranks' work in a stretch. If the others do less, the stretch is serial.
constexpr double kSerialShare = 0.05;
/// Of all ranks. At most this many, or one, are "a few".
constexpr double kFewRanks = 0.125;
/// Of the late ranks' whole work. If the others have less, no part of the run is parallel.
constexpr double kSomeWorkShare = 0.1;
/// A site that a rank calls at most this often marks a point in the run, and not a step.
constexpr double kOneOffCalls = 2;

// Roles and order.

/// Of a site's calls. A rank "always" waits there even if this many are quick, as a first or last call may
/// be.
constexpr double kRareQuickCalls = 0.01;
/// Of the run. A manager polls and unpacks for a part of its time even when it has nothing to do.
constexpr double kIdleRankWork = 0.25;
constexpr double kBusyRankWork = 0.6;
/// Of the most that any rank waits at a site. A rank with less is not waiting there.
constexpr double kNotWaitingShare = 0.25;
/// Of a site's waiting. The order is at fault only if this much remains with even loads.
constexpr double kOrderShare = 1.0 / 3;

// Accelerators.

/// A program that offloads its work always waits a little for the results.
constexpr double kDeviceWaitShare = 0.15;
/// A device that is busier than this sets the pace, and waiting for it is no fault of the host's code.
constexpr double kBusyDeviceShare = 0.8;
/// A driver is read only now and then, so a shorter time says too little about a device that seems idle.
constexpr double kWatchedDeviceShareOfRun = 0.5;

// CPUs, files, messages and memory.

/// Of a rank's time outside MPI. Every process loses about this much to the system's own work.
constexpr double kUsualCpuWait = 0.05;
/// Of the allocated cores, the most that may be in use for the rest to be worth a finding.
constexpr double kUsedCpuShare = 0.75;
/// Of the allocated memory. A job that uses this much may have needed the CPUs for the memory that comes with
/// them.
constexpr double kUsedMemoryShare = 0.5;
/// A start is slow if it takes this long and this share of the job. Python and MPI_Init take up to a second
/// at best.
constexpr double kSlowStartSeconds = 1.5;
constexpr double kSlowStartShare = 0.2;
/// mpi4py's own cost for a call is far below this, so a longer time is spent on the message's contents.
constexpr double kPicklingSecondsPerCall = 10e-6;
/// Up to here a network's time for a message hardly depends on its size.
constexpr double kTinyMessageBytes = 512;
/// Longer than any network's latency, so a slower call is doing something else.
constexpr double kQuickCallSeconds = 50e-6;
/// Below these, a call's fixed cost outweighs that of its bytes: for MPI's file calls, and for an open or a
/// look-up.
constexpr double kSmallPieceBytes = 256 << 10;
constexpr double kSmallFileBytes = 64 << 10;
constexpr double kManyFileCalls = 1000;
/// The usual size of a page. If the faults are within this share of the pages in use, each was touched once.
constexpr double kPageBytes = 4096;
constexpr double kFirstUseBand = 0.5;
/// Memory grows if it rises by this much, and by this share of what it was.
constexpr double kGrowthBytes = 100e6;
constexpr double kGrowthShare = 0.25;

// Across runs.

/// Ranks that wait for a CPU for this share of their time say nothing about how their program scales.
constexpr double kStarvedShare = 0.1;
/// A run tells its hosts' pace only if its ranks work for this share of it.
constexpr double kPacedShareOfRun = 0.2;
/// Sound hosts of one kind differ by a few percent. A slow one is beyond this pace in most of its runs.
constexpr double kSlowHostPace = 1.1;
constexpr double kSlowHostShareOfRuns = 0.8;
constexpr int kCountedRunsOfUser = 3;
/// The chance that a store with no slow host, or a series of runs with no change, is said to have one.
constexpr double kFalseAlarmsInStore = 0.01;
constexpr double kFalseAlarmsInSeries = 0.001;
/// A change of speed is worth telling from this ratio on, once it has held for so many runs.
constexpr double kLeastChangeRatio = 1.05;
constexpr std::size_t kLeastRunsAtLevel = 4;
constexpr double kClearChangeDeviations = 6;
/// A library, a variable or a host goes with a change if this share of the runs on one side have it.
constexpr double kUsualShareOfRuns = 0.75;

}  // namespace taushim::thresholds
