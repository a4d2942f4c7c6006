#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "runtime/base/ranks.h"
#include "tools/nnp/launch/launch.h"

namespace nnp::tool {
namespace {

class World final : public Ranks {
 public:
  World() {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted_);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm machine{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_free(&machine);
  }

  bool allows_threads() const { return granted_ >= MPI_THREAD_SERIALIZED; }

  std::size_t rank() const override { return rank_; }
  std::size_t count() const override { return count_; }
  std::size_t local_rank() const override { return local_rank_; }
  void broadcast(std::span<std::byte> bytes, std::size_t from) const override {
    MPI_Bcast_c(bytes.data(), static_cast<MPI_Count>(bytes.size()), MPI_BYTE, static_cast<int>(from), MPI_COMM_WORLD);
  }

 private:
  int granted_ = 0;
  int rank_ = 0;
  int local_rank_ = 0;
  int count_ = 1;
};

// All ranks print the same, so only the first is heard, unless another fails on its own.
int run_quietly(const std::function<int()>& command, std::size_t rank) {
  const int terminal = dup(STDERR_FILENO);
  const int messages = memfd_create("messages", 0);
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
  dup2(messages, STDERR_FILENO);
  const int status = command();
  dup2(terminal, STDERR_FILENO);
  if (status == 0) return status;

  // A fault that all ranks share has ended the job by now, with the first rank's message.
  sleep(2);
  std::fprintf(stderr, "rank %zu failed:\n", rank);
  std::array<char, 4096> text{};
  lseek(messages, 0, SEEK_SET);
  for (ssize_t size = 0; (size = read(messages, text.data(), text.size())) > 0;)
    std::fwrite(text.data(), 1, size, stderr);
  return status;
}

int launch(const std::function<int()>& command) {
  static const World world;
  if (!world.allows_threads()) {
    if (world.rank() == 0)
      std::fputs("error: nnp needs MPI_THREAD_SERIALIZED, which this MPI does not grant\n", stderr);
    MPI_Finalize();
    return 1;
  }
  if (world.count() > 1) join_ranks(world);
  const int status = world.rank() == 0 ? command() : run_quietly(command, world.rank());
  // Leaving without MPI_Finalize ends the job. Unlike MPI_Abort, it lets the launcher pass on all that was printed.
  if (status == 0 || world.count() == 1) MPI_Finalize();
  return status;
}

}  // namespace
}  // namespace nnp::tool

int main(int count, char** words) {
  return nnp::tool::launch([&] { return nnp::tool::run_command_line(count, words); });
}
