#pragma once

#include "compiler/model/network.h"
#include "runtime/plot/scene.h"

namespace nnp::plot {

// Units as boxes and connections as lines. An arrow is a directed weight, and a dot an inhibitory input.
// A network with many units is drawn group by group, as is any without `unit_by_unit`.
Scene draw_diagram(const model::Network& network, const Medium& medium, bool unit_by_unit = true);

}  // namespace nnp::plot
