#pragma once

#include <optional>
#include <string>

// Compiled kernels, kept between runs in the folder that NNP_CACHE names, or else in nnp/kernels under the
// user's cache folder. An empty NNP_CACHE turns it off. It only ever saves time: what cannot be read, has
// been damaged or cannot be written is compiled anew.
namespace nnp::jit {

// SHA-256, in hexadecimal.
std::string digest_of(const std::string& bytes);

std::optional<std::string> read_cached(const std::string& name);
void write_cached(const std::string& name, const std::string& object);

}  // namespace nnp::jit
