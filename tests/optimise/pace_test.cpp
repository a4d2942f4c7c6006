#include "runtime/methods/optimise/pace.h"

#include <gtest/gtest.h>

namespace nnp::optimise {
namespace {

TEST(Pace, AStageOfAnEndlessRunIsNotOverAtOnce) {
  const Stops stops;
  const Pace whole(Pace::whole_sweeps(1e30), stops);
  for (const double share : {0.25, 1.0, 3.0}) {
    Pace stage = whole.stage(share);
    for (int sweep = 0; sweep < 1000; ++sweep) ASSERT_TRUE(stage.next_sweep());
    EXPECT_LT(stage.share(), 1e-9);
  }
}

}  // namespace
}  // namespace nnp::optimise
