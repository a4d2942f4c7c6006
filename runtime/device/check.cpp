// A short run that meets what drivers get wrong: fused or approximate arithmetic, tiny numbers, and barriers.

#include "compiler/diagnostics/error.h"
#include "compiler/kernel/math.h"
#include "compiler/kernel/random.h"
#include "runtime/device/driver.h"
#include "runtime/execute/jit/disk_cache.h"

namespace nnp::device {
namespace {

using kernel::Element;
using kernel::Value;

constexpr int teams = 3;
constexpr int items = 200;

kernel::Program trial_program() {
  kernel::Builder builder("trial", 64);
  const kernel::Buffer results = builder.argument("results", Element::u64, items);
  const kernel::Buffer found = builder.scratch("found", Element::u64, items);
  const Value seed = builder.argument("seeds", Element::u64, 1).load(0);
  const kernel::Generator whole = kernel::Generator::seeded(seed, seed);
  builder.parallel(0, items, [&](Value item) {
    const kernel::Generator random = whole.member(item);
    Value digest = builder.constant(Element::u64, 0);
    for (const Element element : {Element::f32, Element::f64}) {
      const Value a = convert(random.normal(1), element) / 3;
      const Value b = convert(random.logistic(1), element) / 7;
      const Value tiny = a * (element == Element::f32 ? 0x1p-130 : 0x1p-1030);
      for (const Value number : {a * b + a, a / b, sqrt(abs(a)), exp(b), tiny})
        digest =
            digest * 31 + convert(bitcast(number, element == Element::f32 ? Element::u32 : Element::u64), Element::u64);
    }
    found.store(item, digest);
  });
  const Value total = builder.fold(builder.constant(Element::i64, items), found.load(0),
                                   [&](Value item, kernel::Variable sum) { sum.set(sum.get() + found.load(item)); });
  builder.parallel(0, items, [&](Value item) { results.store(item, found.load(items - 1 - item) + total); });
  return builder.finish();
}

std::vector<std::uint64_t> run_trial(Device& device, const std::shared_ptr<const kernel::Program>& program) {
  std::vector<std::uint64_t> results(std::size_t{teams} * items);
  const Memory memory = device.copy_of(results);
  const std::unique_ptr<Fleet> fleet = device.make_fleet(program, teams);
  fleet->bind("seeds", device.copy_of(std::array<std::uint64_t, teams>{1, 2, 3}));
  fleet->bind("results", memory);
  fleet->call(teams);
  device.fetch(memory, results);
  return results;
}

}  // namespace

void check_against_interpreter(Driver& driver) {
  const auto program = std::make_shared<const kernel::Program>(trial_program());
  const Description& about = driver.description;
  const std::string mark = jit::digest_of(about.name + about.driver + prelude(about.dialect) +
                                          source::print_gpu_kernel(*program, Driver::kernel_name).text);
  if (jit::read_cached(mark)) return;
  if (run_trial(driver, program) != run_trial(*make_interpreted({.backend = Backend::interpreter}), program)) {
    throw Error(
        text("the device `{}` disagrees with the interpreter in a short run, so nnp will not use it", about.name))
        .with_note(text("its driver is {}; another may be right", about.driver));
  }
  jit::write_cached(mark, "passed");
}

}  // namespace nnp::device
