#pragma once

#include "compiler/model/network.h"
#include "runtime/plot/scene.h"

namespace nnp::plot {

// Units as boxes and connections as lines. An arrow is a directed weight, and a dot an inhibitory input.
// A network with many units is drawn group by group.
Scene draw_diagram(const model::Network& network, const Medium& medium);

}  // namespace nnp::plot
