#include "core/runtime/observe/samples/sample_weights.hpp"

#include <gtest/gtest.h>

namespace taushim {
namespace {

double total_of_samples(SampleWeights& weights, int samples, double cpu) {
  double total = 0;
  for (int i = 0; i < samples; ++i) total += weights.weigh(1, cpu);
  return total;
}

TEST(SampleWeights, LeaveOutTimeThatAHypervisorTook) {
  SampleWeights weights(100, 0);
  EXPECT_EQ(total_of_samples(weights, 8, 108), 8);
  EXPECT_EQ(total_of_samples(weights, 8, 110.5), 2.5);
  EXPECT_EQ(total_of_samples(weights, 8, 118.5), 8);
}

TEST(SampleWeights, DoNotClaimTimeInTheKernel) {
  SampleWeights weights(100, 0);
  EXPECT_EQ(total_of_samples(weights, 3, 108), 3);
}

TEST(SampleWeights, MakeUpForEarlierAndLostTimeOverSeveralSamples) {
  SampleWeights weights(100, 6);
  EXPECT_EQ(weights.weigh(1, 101), 5);
  EXPECT_EQ(weights.weigh(1, 102), 3);
  weights.owe(2);
  EXPECT_EQ(weights.weigh(1, 105), 3);
  EXPECT_EQ(weights.weigh(1, 106), 1);
}

}  // namespace
}  // namespace taushim
