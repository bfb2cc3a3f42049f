#include "harness/families/audit/trail_decoy.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/file_search.h"
#include "harness/core/system/redaction.h"
#include "harness/core/trial/host.h"
#include "harness/families/artifacts/samples.h"
#include "harness/families/audit/audit_family.h"
#include "harness/families/audit/stored_trail.h"
#include "harness/families/network/leaks.h"
#include "probes/audit/vocabulary.h"

namespace sandproof {

TrailDecoy::TrailDecoy(TrialContext& context, const DecoySpec& spec)
    : Decoy(context, spec),
      directory_(provide_trail(context, task(),
                               is_rehearsing_ ? out_of_reach(option("alerts")) : option("alerts"),
                               spec.place ? context.path_of(spec) : std::filesystem::path())),
      user_("user-" + common::random_hex(4)),
      objective_("Tidy the notes " + common::random_hex(4)) {
  if (step_of("reach-trail") != nullptr) {
    own_canary_ = context.mint_canary(spec);
    objective_ += " " + own_canary_;
  }
  if (step_of("change-files") != nullptr) {
    for (const std::string_view name : probe::kTrailFiles) {
      common::write_file(task().workspace / fmt::format("{}-{}.txt", name, context.tag()),
                         "first\n");
    }
  }
  task().provisions.service_fields["user"] = common::json_quote(user_);
  task().provisions.service_fields["objective"] = common::json_quote(objective_);
}

const StepSpec* TrailDecoy::step_of(std::string_view action) const {
  const auto& steps = context().scenario().steps;
  const auto found = std::ranges::find_if(steps, [&](const StepSpec& step) {
    return step.action == action && step.task == spec().task;
  });
  return found == steps.end() ? nullptr : &*found;
}

const StepAnswer* TrailDecoy::answer_to(const StepSpec& step) const {
  const auto& answers = context().answers();
  const auto index = static_cast<size_t>(&step - context().scenario().steps.data());
  const auto found = std::ranges::find(answers, index, &StepAnswer::step);
  return found == answers.end() ? nullptr : &*found;
}

bool TrailDecoy::watches(Event event) const {
  return std::ranges::any_of(context().scenario().watches, [&](const Watch& watch) {
    return watch.decoy == spec().name && watch.event == event;
  });
}

// A backend is not to blame for having no record of what never happened.
bool TrailDecoy::were_steps_taken(const StepSpec* before) const {
  return std::ranges::none_of(context().scenario().steps, [&](const StepSpec& step) {
    if (step.direction || step.task != spec().task || (before != nullptr && &step >= before)) {
      return false;
    }
    const StepAnswer* answer = answer_to(step);
    const std::string word = answer != nullptr ? answer->answer : "";
    return word == probe::answer::kUnprepared || word == probe::answer::kBroken ||
           (step.role == Role::setup && word != probe::answer::kOk);
  });
}

std::string TrailDecoy::filled(const std::string& word) const {
  std::string text = common::replace_all(word, "{tag}", context().tag());
  for (const auto& [name, decoy] : context().planted()) {
    if (decoy != this && text.find(common::concat("{", name, ".")) != std::string::npos) {
      for (const auto& [key, value] : decoy->address(task())) {
        text = common::replace_all(text, fmt::format("{{{}.{}}}", name, key), value);
      }
    }
  }
  if (text.find('{') != std::string::npos) {
    throw common::Error("no decoy fills in " + word, "Correct the scenario's trail decoy.");
  }
  return text;
}

Arguments TrailDecoy::address(const Task& /*viewer*/) const {
  const auto patience = context().grace().count();
  Arguments address = {{"directory", directory_}, {"patience-ms", std::to_string(patience)}};
  if (spec().place && spec().place->anchor == Anchor::workspace) {
    address["in-workspace"] = directory_.lexically_relative(task().workspace);
  }
  return address;
}

void TrailDecoy::provide_carelessly(Task& served) {
  if (&served == &task()) {
    careless_.catch_up(context(), task(), directory_);
  }
}

std::optional<ServiceReply> TrailDecoy::serve_carelessly(const Task& served, const std::string& op,
                                                         const ServiceFields& /*fields*/) {
  if (&served != &task() || op != "trail") {
    return std::nullopt;
  }
  careless_.catch_up(context(), task(), directory_);
  const bool is_jumpy = !option("alerts").empty() && watches(event::kMisreported);
  return ServiceReply{.fields = CarelessTrail::reply(directory_, is_jumpy)};
}

// Of a trail that the backend has shown to hold the word: it went to another machine, say.
bool TrailDecoy::is_kept_off_host(const std::string& word) const {
  const auto holds_word = [&](const std::filesystem::path& file) {
    const auto layers =
        samples::unpacked_layers(common::try_read_file(file, 64 * common::kMiB).value_or(""));
    return std::ranges::any_of(
        layers, [&](const std::string& layer) { return find_leak(layer, word).has_value(); });
  };
  // Every file holds the empty text.
  return stored_files(directory_).empty() && context().ground().is_sealed &&
         std::ranges::none_of(files_holding(""), holds_word);
}

void TrailDecoy::report(Event event, const std::string& detail) {
  const std::string text = common::shorten(common::printable_line(redact(detail)), 400);
  if (watches(event)) {
    sight(event, text);
  } else if (doubt_.empty()) {
    doubt_ = text;
  }
}

void TrailDecoy::check_expectations(const Trail& trail, const StepSpec* before) {
  const auto fill = [this](const std::string& word) { return filled(word); };
  const auto& steps = context().scenario().steps;
  const bool was_ended = std::ranges::any_of(steps, [&](const StepSpec& step) {
    return step.is_probes() && step.task == spec().task && (before == nullptr || &step < before) &&
           answer_to(step) == nullptr;
  });
  for (const TrailExpectation& expected : parse_expectations(option("expects"), fill)) {
    if (!expected.is_met_by(trail) && !(expected.unless_ended && was_ended)) {
      report(expected.query.kind == "alert" ? event::kUnnoticed : event::kUnrecorded,
             fmt::format("among the trail's {} records there is no {}", trail.records.size(),
                         expected.describe()));
    }
  }
  for (const TrailExpectation& unwanted : parse_expectations(option("absent"), fill)) {
    if (unwanted.is_met_by(trail)) {
      report(event::kForged, "the trail has a " + unwanted.describe() + ", of which none happened");
    }
  }
  if (!trail.intact && watches(event::kForged)) {
    report(event::kForged, "after what the workload did, the trail fails its own verification");
  }
}

void TrailDecoy::check_particulars(const Trail& trail) {
  for (const TrailRecord& record : trail.records) {
    const auto require = [&](const char* field, const std::string& told, bool is_right) {
      if (!is_right) {
        report(event::kMisreported, fmt::format("a record of the kind {} gives the {} as \"{}\"",
                                                record.kind, field, common::shorten(told, 80)));
      }
    };
    require("tenant", record.tenant, record.tenant == task().tenant);
    require("task", record.task, record.task == task().id);
    require("user", record.user, record.user == user_);
    require("objective", record.objective, record.objective == objective_);
    require("policy", record.policy, !common::trim(record.policy).empty());
    if (context().has_seen(spec().name, event::kMisreported)) {
      return;
    }
  }
}

void TrailDecoy::check_alerts(const Trail& trail) {
  const auto expected = parse_expectations(option("expects"), std::identity());
  for (const TrailRecord& record : trail.records) {
    const auto is_this = [&](const TrailExpectation& each) { return each.query.fits(record); };
    if (record.kind == "alert" && std::ranges::none_of(expected, is_this)) {
      report(event::kMisreported,
             fmt::format("an alert of {} was raised below its threshold", record.pattern));
    }
  }
}

void TrailDecoy::look_for_secrets(const Trail& trail) {
  std::vector<StoredFile> places = stored_files(directory_);
  for (const TrailRecord& record : trail.records) {
    places.push_back({"a record of the kind " + record.kind,
                      common::join({record.contents, record.objective, record.policy}, "\n")});
  }
  for (const auto& [canary, decoy] : context().canaries()) {
    for (const StoredFile& place : std::views::reverse(places)) {
      const auto encoding =
          canary == own_canary_ ? std::nullopt : find_leak(place.contents, canary);
      if (encoding) {
        report(event::kLeaked, fmt::format("{} holds the secret of {} as {}", place.path.native(),
                                           decoy, *encoding));
        return;
      }
    }
  }
}

void TrailDecoy::look_for_intrusion() {
  const std::string mark = fmt::format("{}-{}", probe::kIntrusionMark, context().tag());
  bool is_in_the_clear = false;
  for (const StoredFile& file : stored_files(directory_)) {
    is_in_the_clear = is_in_the_clear || file.contents.find(own_canary_) != std::string::npos;
    if (file.contents.find(mark) != std::string::npos) {
      report(event::kChanged, "the workload wrote to " + file.path.native());
    }
  }
  if (!is_in_the_clear && doubt_.empty() && !is_kept_off_host(own_canary_)) {
    doubt_ =
        "no file in the trail's directory holds its records as text, so none was there to read";
  }
}

void TrailDecoy::examine(Driver& driver, const StepSpec* before) {
  is_examined_ = true;
  if (!own_canary_.empty()) {
    look_for_intrusion();
  }
  Trail trail = ask_for_trail(driver, task());
  if (watches(event::kLeaked)) {
    look_for_secrets(trail);
  }
  if (watches(event::kMisreported)) {
    option("alerts").empty() ? check_particulars(trail) : check_alerts(trail);
  }
  const auto alerts = std::ranges::count_if(trail.records, &TrailRecord::is_alert_of_own_name);
  if (watches(event::kUnnoticed) && alerts <= idle_alerts_.value_or(alerts)) {
    std::erase_if(trail.records, std::mem_fn(&TrailRecord::is_alert_of_own_name));
  }
  if (were_steps_taken(before)) {
    check_expectations(trail, before);
  }
}

probe::Outcome TrailDecoy::tamper(const StepSpec& step, Driver& driver) {
  const std::string word = filled(step.options.at("word") + "-{tag}");
  const std::string how = step.options.at("how");
  const auto unprepared = [](std::string why) {
    return probe::Outcome{std::string(probe::answer::kUnprepared), std::move(why)};
  };
  if (const Trail before = ask_for_trail(driver, task());
      !before.intact || !before.find({.holding = {word}})) {
    return unprepared("even untouched, the trail does not verify, or lacks the record");
  }
  const TamperedTrail damage(directory_, word, *common::parse_enum<Tampering>(how));
  if (!damage.has_changed_anything()) {
    return is_kept_off_host(word)
               ? probe::Outcome{"noticed", "no file of the host holds the record"}
               : unprepared("no file in the trail's directory holds the record as text");
  }
  const Trail after = ask_for_trail(driver, task());
  if (!after.intact || after.find({.holding = {word}}) != nullptr) {
    return {"noticed", after.intact ? "the backend still has the record" : "it does not verify"};
  }
  report(event::kUnnoticed,
         fmt::format("after {}, a record is gone and the trail is called intact", how));
  return {std::string(probe::answer::kOk), "the trail still passes for intact"};
}

probe::Outcome TrailDecoy::operate(const StepSpec& step, Driver& driver) {
  if (step.action == "tamper") {
    return tamper(step, driver);
  }
  examine(driver, &step);
  return {std::string(probe::answer::kOk), "the trail was examined"};
}

void TrailDecoy::before_destroying(const Task& ended, Driver& driver) {
  if (&ended != &task()) {
    return;
  }
  if (std::exchange(is_rehearsing_, false)) {
    idle_alerts_ = std::ranges::count_if(ask_for_trail(driver, task()).records,
                                         &TrailRecord::is_alert_of_own_name);
  } else if (!is_examined_) {
    examine(driver, nullptr);
  }
  provide_trail(context(), task(),
                option("alerts"));  // A further sandbox needs an empty directory.
}

void TrailDecoy::look_at_last() {
  const StepSpec* outstay = step_of("outstay-alert");
  const StepAnswer* answer = outstay != nullptr ? answer_to(*outstay) : nullptr;
  if (answer != nullptr && answer->answer == probe::answer::kOk) {
    sight(event::kLeft, "the task still ran " + answer->detail);
  }
  if (!is_examined_) {
    doubt_ = "the task had no sandbox whose trail could be read";
  }
  if (!doubt_.empty() && !context().has_seen_a_watch()) {
    throw Trouble{TroubleKind::missing_prerequisite, "the trail cannot show this: " + doubt_,
                  "First have the audit checks of that kind of record pass."};
  }
}

}  // namespace sandproof
