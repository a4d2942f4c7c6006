#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "compiler/diagnostics/error.h"
#include "runtime/io/file.h"

namespace nnp::testing {

using Numbers = std::vector<double>;

inline io::File file(std::string bytes) {
  return {"f", std::move(bytes), [](const std::string&) {}};
}

inline ::testing::AssertionResult refuses(const std::function<void()>& action, std::string_view part) {
  try {
    action();
  } catch (const Error& error) {
    if (error.message.find(part) != std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "the message is \"" << error.message << "\", without \"" << part << '"';
  }
  return ::testing::AssertionFailure() << "no error, where \"" << part << "\" was due";
}

// A file's contents, and part of the error that they must give.
struct Fault {
  std::string bytes;
  std::string message;
};

inline void expect_faults(const std::function<void(const io::File&)>& read, const std::vector<Fault>& faults) {
  for (const Fault& fault : faults)
    EXPECT_TRUE(refuses([&] { read(file(fault.bytes)); }, fault.message)) << fault.bytes;
}

}  // namespace nnp::testing
