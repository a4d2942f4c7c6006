#pragma once

#include "compiler/model/network.h"
#include "runtime/io/data.h"
#include "runtime/io/file.h"

// A whole network as the members of an npz file, which docs/formats.md lists.
namespace nnp::io {

Members members_of(const model::Network& network);

bool holds_network(const Members& members);

// Checks all that network.h promises. Members that are no part of a network are left alone. `file` is for errors.
model::Network network_of(const Members& members, const File& file);

}  // namespace nnp::io
