// Finds the largest cut of a ring of seven nodes, whose edges this program gives to a script.
#include <nnp/nnp.h>

#include <cstdio>

constexpr const char* script = R"(
network Cut(nodes, edges) {
  units side[nodes] : spin
  maximize sum((1 - side[i] * side[j]) / 2 for (i, j) in edges)
}
)";

int main() {
  constexpr std::size_t nodes = 7;
  std::vector<double> ends;
  for (std::size_t node = 0; node < nodes; ++node) {
    ends.push_back(static_cast<double>(node));
    ends.push_back(static_cast<double>((node + 1) % nodes));
  }

  nnp::Session session;
  session.evaluate(script);
  const nnp::Value net = session.call("Cut", {nodes, nnp::Value({nodes, 2}, NNP_DOUBLE, ends.data())});
  const nnp::Value best = session.call("anneal", {net, {"chains", 16}})["best"];
  std::printf("cut %g:", session.call("objective", {net, best}).number());
  for (const double side : best["side"].numbers()) std::printf(" %+g", side);
  std::printf("\n");

  try {
    session.call("energy", {net, std::vector<double>(nodes, 0)});
  } catch (const nnp::Error& error) {
    std::printf("as expected, %s\n", error.what());
  }
}
