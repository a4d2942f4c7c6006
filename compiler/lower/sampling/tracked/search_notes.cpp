#include "compiler/lower/sampling/tracked/search_notes.h"

namespace nnp::lower {
namespace {

constexpr int surveyed_size = static_cast<int>(Surveyed::size);

}  // namespace

SearchNotes::SearchNotes(const KernelContext& context, const Buffer& features, std::size_t groups)
    : context_(context),
      builder_(context.builder),
      features_(features),
      step_(context.step()),
      tally_(builder_.scratch("tally", Element::f64, static_cast<std::size_t>(Tally::size))),
      survey_(builder_.scratch("survey", Element::f64, 2 * groups * surveyed_size)),
      best_features_(builder_.scratch("best_features", Element::i8, context.spec.network.row_count())),
      is_listed_(builder_.scratch("is_listed", Element::u8, context.spec.network.row_count())),
      listed_(builder_.scratch("listed", Element::u32, context.spec.network.row_count() + 1)),
      listed_count_(builder_.scratch("listed_count", Element::i64, 1)) {}

void SearchNotes::start(const Cost& whole) const {
  set(Tally::energy, whole.energy * step_);
  set(Tally::broken, whole.broken);
  set(Tally::moves, 0);
  builder_.loop(0, context_.row_count, [&](Value row) { note_row(row); });
  keep_as_best();
}

void SearchNotes::note_row(Value row) const {
  const Value count = listed_count_.load(0);
  listed_.store(count, convert(row, Element::u32));
  listed_count_.store(0, count + 1 - as_index(is_listed_.load(row)));
  is_listed_.store(row, 1);
}

void SearchNotes::note_move(const Cost& cost) const {
  const Value energy = tally(Tally::energy) + cost.energy * step_;
  const Value broken = tally(Tally::broken) + cost.broken;
  set(Tally::energy, energy);
  set(Tally::broken, broken);
  set(Tally::moves, tally(Tally::moves) + 1);
  const Value fewest = tally(Tally::best_broken);
  const Value is_lower = energy < tally(Tally::best_energy);
  builder_.seldom(select(equal(broken, fewest), is_lower, broken < fewest), [&] { keep_as_best(); });
}

void SearchNotes::keep_as_best() const {
  set(Tally::best_energy, tally(Tally::energy));
  set(Tally::best_broken, tally(Tally::broken));
  builder_.loop(0, listed_count_.load(0), [&](Value place) {
    const Value row = as_index(listed_.load(place));
    // A gaussian unit's value would not fit, and is of no use.
    best_features_.store(row, convert(max(min(features_.load(row), 1), -1), Element::i8));
    is_listed_.store(row, 0);
  });
  listed_count_.store(0, 0);
}

void SearchNotes::survey(Value group, const Cost& cost) const {
  for (const int part : {0, 1}) {
    const Value size = abs(part == 0 ? cost.energy : cost.penalty) * step_;
    const auto place = [&](Surveyed which) { return (group * 2 + part) * surveyed_size + static_cast<int>(which); };
    builder_.when(size > 0, [&] {
      const Value count = survey_.load(place(Surveyed::count));
      const Value least = min(survey_.load(place(Surveyed::least)), size);
      survey_.store(place(Surveyed::least), select(count > 0, least, size));
      survey_.store(place(Surveyed::sum), survey_.load(place(Surveyed::sum)) + size);
      survey_.store(place(Surveyed::count), count + 1);
    });
  }
}

}  // namespace nnp::lower
