// Outputs that are close to the reference's end the matter. Any others may still be right, so the candidate is rebuilt
// to show inner tensors: first those around near-ties, then more and more of those before the first that departs.
#include "verify/verify.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"
#include "graph/origin.hpp"
#include "opgraft/lower.hpp"
#include "verify/claims.hpp"
#include "verify/exposure.hpp"
#include "verify/shaken.hpp"
#include "verify/stepwise.hpp"

namespace opgraft::verify {
namespace {

using Outcome = ComparisonReport::Outcome;
using OutputClaims = std::vector<std::shared_ptr<ValueClaim>>;

constexpr int most_narrowing_builds = 3;
/// Two builds choose different kernels, so the errors of one may be some times those of the other.
constexpr float build_to_build = 4;

Model reference_form(const Model& model, const PluginPaths& plugins) {
  Model form = float_form(model);
  tidy(form, plugins);
  return form;
}

Departure departure_at(const Fault& fault, const Anatomy& anatomy) {
  Departure departure;
  departure.tensor = fault.tensor;
  departure.error = fault.misfit.error;
  std::string origin;
  if (const Node* node = anatomy.index().producer(fault.tensor)) {
    departure.node = node->name;
    departure.op_type = node->op_type;
    departure.module = graph::module_of(*node);
    origin = fmt::format(" from the {} node", printable(node->op_type));
    if (!node->name.empty()) origin += fmt::format(" '{}'", printable(node->name));
    if (!departure.module.empty()) origin += fmt::format(" in the module {}", printable(departure.module));
  }
  departure.summary = fmt::format("'{}'{} {}", printable(fault.tensor), origin, fault.misfit.summary);
  return departure;
}

/// What the inner tensors show.
struct Findings {
  std::optional<Fault> fault;
  /// The outputs of the last candidate in which no tensor departs.
  std::optional<Tensors> right;
  /// Why the search ended early.
  std::string obstacle;
};

class Verifier {
 public:
  Verifier(const Model& model, const Candidate& candidate, const BuildOptions& options)
      : candidate_(&candidate),
        plugins_(options.plugins),
        anatomy_(reference_form(model, plugins_), plugins_),
        precision_(precision_of(anatomy_.model(), options)),
        reference_(open_reference(anatomy_.model(), plugins_)),
        ties_(tie_boundaries(anatomy_)) {}

  Precision precision() const { return precision_; }
  Sample draw(const Trial& trial) const { return draw_sample(anatomy_, trial, reference_, precision_); }

  ComparisonReport judge(const Sample& sample, bool is_seeded) {
    const Terms terms{.precision = precision_, .ignores_nan = is_seeded};
    const Tensors actual = candidate_->run(sample.inputs);
    ComparisonReport report;
    const OutputClaims claims = claim_outputs(sample.expected, actual, terms, report);
    OutputClaims open = claims;
    std::erase_if(open, [](const auto& claim) { return claim->misfit.fits(); });
    settle(open, [&] { return shake(sample.inputs, 1); });
    for (const auto& claim : claims) {
      report.outputs.push_back({claim->tensor, claim->misfit.fits(), claim->misfit.error, claim->misfit.summary});
    }

    const bool is_blank = detects_nothing(sample.expected);
    if (is_blank && open.empty() && !candidate_->is_reproducible) {
      report.notes.emplace_back("nothing is detected in these inputs, so they show little: give a real one");
    } else if (is_blank || !open.empty()) {
      conclude(search(sample.inputs, actual, open, terms), sample.inputs, open, report);
    }
    return report;
  }

 private:
  OutputClaims claim_outputs(const Tensors& expected, const Tensors& actual, const Terms& terms,
                             ComparisonReport& report) const {
    OutputClaims claims;
    for (const ValueInfo& output : anatomy_.model().graph.outputs) {
      const std::string& name = output.name;
      if (!actual.contains(name)) fail("the engine has no output '{}', so it is not this model's", printable(name));
      if (anatomy_.is_random(name)) {
        report.notes.push_back(fmt::format("'{}' is random, so it was left out", printable(name)));
        continue;
      }
      auto claim = std::make_shared<ValueClaim>(Envelope(expected.at(name), terms), actual.at(name), Leeway::small);
      claim->tensor = name;
      claim->reads = {name};
      claim->misfit = claim->measure();
      claims.push_back(std::move(claim));
    }
    if (claims.empty()) report.outcome = Outcome::skipped;
    return claims;
  }

  std::optional<Tensors> shake(const Tensors& inputs, float loudness) {
    if (!shaken_) {
      Strings outputs;
      for (const ValueInfo& output : anatomy_.model().graph.outputs) outputs.push_back(output.name);
      shaken_.emplace(anatomy_, outputs, precision_, plugins_);
    }
    return shaken_->run(inputs, loudness);
  }

  /// A detector finds nothing in noise, and so would a broken one.
  bool detects_nothing(const Tensors& expected) const {
    const auto is_nms = [&](const Node& node) { return anatomy_.tie_of(node) == Tie::detections; };
    const auto is_uniform = [](const auto& output) {
      const std::vector<double> values = judged_values(output.second);
      return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
    };
    return std::ranges::any_of(anatomy_.model().graph.nodes, is_nms) && std::ranges::all_of(expected, is_uniform);
  }

  Tensors show(const NameSet& exposed, const Tensors& inputs) {
    if (!rebuilt_ || exposed != rebuilt_exposes_) {
      rebuilt_ = nullptr;  // Its memory may be needed.
      rebuilt_ = candidate_->rebuild(exposing(anatomy_, exposed));
      rebuilt_exposes_ = exposed;
    }
    return rebuilt_(inputs);
  }

  Findings search(const Tensors& inputs, const Tensors& actual, const OutputClaims& open, const Terms& terms) {
    Findings findings;
    NameSet exposed = ties_;
    const auto look = [&] {
      Tensors shown = exposed.empty() ? actual : show(exposed, inputs);
      std::optional<Fault> fault = first_fault(anatomy_, inputs, shown, terms, plugins_);
      findings.right = fault ? std::nullopt : std::optional(std::move(shown));
      // More outputs undo fusions, and may undo a fault with them. A slight one was amplified rounding.
      if (fault || (findings.fault && findings.fault->misfit.excess <= build_to_build)) findings.fault = fault;
      return fault.has_value();
    };
    Strings targets;
    for (const auto& claim : open) targets.push_back(claim->tensor);
    try {
      // With no near-tie to blame, a difference is looked into even if the model is sensitive enough to explain it.
      const bool is_faulty = look();
      if (!is_faulty && (!ties_.empty() || open.empty())) return findings;
      for (int build = 0; build < most_narrowing_builds; ++build) {
        if (findings.fault) targets = {findings.fault->tensor};
        const NameSet more = tensors_before(anatomy_, targets, exposed, inputs, plugins_);
        exposed.insert(more.begin(), more.end());
        if (more.empty() || !look()) return findings;
        if (!is_faulty && findings.fault->misfit.excess <= build_to_build) return {{}, actual, {}};
      }
      if (!tensors_before(anatomy_, {findings.fault->tensor}, exposed, inputs, plugins_).empty()) {
        findings.obstacle = "the model is too large to show them all";
      }
    } catch (const std::exception& error) {
      findings.obstacle = error.what();
    }
    return findings;
  }

  /// Removes the claims that are no further off than a right candidate, or than a reference that rounds coarsely.
  void excuse(OutputClaims& open, const Tensors& inputs, const std::optional<Tensors>& right) {
    constexpr int loud_runs = 8;
    const auto is_excused = [](const std::shared_ptr<ValueClaim>& claim) {
      return !claim->envelope.overflows(claim->actual) && claim->envelope.is_within_reach(claim->actual);
    };
    for (const auto& claim : open) {
      if (right) claim->envelope.reach_to(right->at(claim->tensor));
    }
    std::erase_if(open, is_excused);
    for (int run = 0; run < loud_runs && !open.empty(); ++run) {
      if (const std::optional<Tensors> shaken = shake(inputs, build_to_build)) {
        for (const auto& claim : open) claim->widen(*shaken);
      }
      std::erase_if(open, is_excused);
    }
  }

  void conclude(const Findings& findings, const Tensors& inputs, OutputClaims& open, ComparisonReport& report) {
    // An engine from elsewhere may differ in any node, if one that is built now is right.
    if (findings.fault && (candidate_->is_reproducible || !findings.right)) {
      report.outcome = Outcome::differs;
      report.departure = departure_at(*findings.fault, anatomy_);
      if (findings.right) {
        report.notes.emplace_back("the cause may be earlier, but it vanishes when the tensors there become outputs");
      } else if (!findings.obstacle.empty()) {
        report.notes.push_back("the cause may be in an earlier tensor, but " + findings.obstacle);
      }
      return;
    }
    excuse(open, inputs, findings.right);
    for (OutputComparison& output : report.outputs) {
      if (output.agrees || std::ranges::count(open, output.name, &Claim::tensor) != 0) continue;
      output.agrees = true;
      output.summary = "differs only through near-ties or amplified rounding";
    }
    if (!open.empty()) report.outcome = Outcome::differs;
    if (!findings.obstacle.empty()) {
      report.notes.push_back("its inner tensors could not be compared: " + findings.obstacle);
    } else if (!open.empty()) {
      report.notes.emplace_back(candidate_->is_reproducible
                                    ? "the difference vanishes when inner tensors become outputs, which undoes fusions"
                                    : "the difference vanishes in an engine that is built now to show inner tensors");
    }
  }

  const Candidate* candidate_;
  PluginPaths plugins_;
  Anatomy anatomy_;
  Precision precision_;
  Runnable reference_;
  NameSet ties_;
  std::optional<ShakenModel> shaken_;
  Runnable rebuilt_;
  NameSet rebuilt_exposes_;
};

}  // namespace

ComparisonReport verify(const Model& model, const Candidate& candidate, std::span<const Trial> trials,
                        const BuildOptions& options) {
  ComparisonReport report;
  report.outcome = Outcome::skipped;
  Strings notes;
  const auto note = [&](const std::string& sentence) {
    if (std::ranges::count(notes, sentence) == 0) notes.push_back(sentence);
  };
  std::optional<Verifier> verifier;
  try {
    verifier.emplace(model, candidate, options);
  } catch (const std::exception& error) {
    report.notes = {error.what()};
    return report;
  }
  for (const Trial& trial : trials) {
    Sample sample;
    try {
      sample = verifier->draw(trial);
    } catch (const std::exception& error) {
      note(trial.seeded.empty() ? error.what() : fmt::format("some seeded inputs do not run: {}", error.what()));
      continue;
    }
    const ComparisonReport latest = verifier->judge(sample, !trial.seeded.empty());
    std::ranges::for_each(latest.notes, note);
    if (report.outcome == Outcome::skipped || latest.outcome == Outcome::differs) report = latest;
    if (report.outcome == Outcome::differs) break;
  }
  report.precision = name_of(verifier->precision());
  report.notes = std::move(notes);
  return report;
}

}  // namespace opgraft::verify
