//===- WeightsFile.cpp - The file format of weights -----------------------===//
//
// It is JSON that refers to features and traits by name. A tree is a list in
// preorder, of [trait, threshold] for a test and ten-thousandths for a leaf.
//
//===----------------------------------------------------------------------===//

#include "OperatorWeights.h"

#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Support/Json.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/Process.h"

#include <cmath>

using namespace sparseditto;
namespace json = llvm::json;
using Lists = std::vector<std::vector<double>>;

static constexpr int kVersion = 1;
static constexpr double kLeafUnit = 1e-4;
/// Far above what training gives, and low enough for any sum to stay finite.
static constexpr double kLargestTerm = 1e4;
static constexpr int kDeepestTree = 64;

static void printRanking(json::OStream &out, const EnergyModel &model) {
  auto attribute = [&](const char *name, const auto &text) {
    out.attributeBegin(name);
    out.rawValue([&](llvm::raw_ostream &raw) { raw << text; });
    out.attributeEnd();
  };
  auto byFeature = [&](const char *name, const Lists &lists,
                       const char *format) {
    auto spell = [&](double number) { return llvm::format(format, number); };
    out.attributeObject(name, [&] {
      for (auto [feature, list] : llvm::zip(featureTable(), lists))
        if (!list.empty())
          attribute(feature.name,
                    llvm::interleaved_array(llvm::map_range(list, spell), ","));
    });
  };
  byFeature("knots", model.knots, "%.5g");
  out.attributeObject("strategies", [&] {
    for (const auto &[name, terms] : model.strategies)
      out.attributeObject(name, [&] {
        attribute("bias", llvm::format("%.3f", terms.bias));
        byFeature("heights", terms.heights, "%.3f");
      });
  });
}

static void printTree(llvm::raw_ostream &out,
                      std::span<const Forest::Node> tree) {
  llvm::ListSeparator comma(",");
  out << '[';
  for (const Forest::Node &node : tree)
    if (node.input < 0)
      out << comma << std::lround(node.value / kLeafUnit);
    else
      out << comma << llvm::format("[%d,%.6g]", node.input, node.value);
  out << ']';
}

std::string Weights::print() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, 1);
  out.object([&] {
    out.attribute("sparseditto_weights", kVersion);
    out.attributeObject("operators", [&] {
      for (const auto &[op, weights] : own)
        out.attributeObject(op, [&] {
          out.attribute("devices", weights->devices);
          out.attribute("searches", weights->searches);
          printRanking(out, weights->ranking);
          out.attribute("traits",
                        llvm::join(traitNames(**findOperator(op)), " "));
          out.attributeArray("trees", [&] {
            for (const auto &tree : weights->correction.trees)
              out.rawValue(
                  [&](llvm::raw_ostream &raw) { printTree(raw, tree); });
          });
        });
    });
  });
  return text + "\n";
}

static Result<Lists> parseByFeature(const json::Object &parent,
                                    const char *key) {
  const json::Object *object = parent.getObject(key);
  if (!object)
    return fail("'", key, "' is missing");
  Lists lists(featureTable().size());
  for (const auto &[name, value] : *object) {
    auto feature =
        std::ranges::find(featureTable(), name.str(), &FeatureInfo::name);
    if (feature == featureTable().end())
      return fail("unknown feature '", name.str(), "'");
    if (json::Path::Root root;
        !json::fromJSON(value, lists[feature - featureTable().begin()], root))
      return fail("the ", key, " of '", name.str(),
                  "' are not a list of numbers");
  }
  return lists;
}

static Result<EnergyModel> parseRanking(const json::Object &object) {
  EnergyModel model;
  SD_ASSIGN(model.knots, parseByFeature(object, "knots"));
  for (const std::vector<double> &knots : model.knots)
    if (!std::ranges::is_sorted(knots) ||
        (!knots.empty() && !std::isfinite(knots.back())))
      return fail("knots must rise");
  const json::Object *strategies = object.getObject("strategies");
  if (!strategies)
    return fail("'strategies' is missing");
  auto isTerm = [](double value) { return std::abs(value) <= kLargestTerm; };
  for (const auto &[name, value] : *strategies) {
    const json::Object *own = value.getAsObject();
    EnergyModel::Terms &terms = model.strategies[name.str()];
    terms.bias = own ? own->getNumber("bias").value_or(NAN) : NAN;
    if (!isTerm(terms.bias))
      return fail("the bias of '", name.str(), "' is missing or too large");
    SD_ASSIGN(terms.heights, parseByFeature(*own, "heights"));
    for (auto [knots, heights] : llvm::zip_equal(model.knots, terms.heights))
      if (knots.size() != heights.size() || !llvm::all_of(heights, isTerm))
        return fail("the heights of '", name.str(), "' do not fit the knots");
  }
  return model;
}

/// Adds the subtree that starts at the item with the number `tree.size()`.
static bool parseSubtree(const json::Array &items,
                         std::span<const int32_t> traits, int depth,
                         std::vector<Forest::Node> &tree) {
  size_t own = tree.size();
  if (own == items.size() || depth > kDeepestTree)
    return false;
  if (std::optional<int64_t> leaf = items[own].getAsInteger()) {
    tree.push_back({-1, float(double(*leaf) * kLeafUnit)});
    return std::abs(tree.back().value) <= kLargestTerm;
  }
  const json::Array *test = items[own].getAsArray();
  if (!test || test->size() != 2 || !test->back().getAsNumber())
    return false;
  auto trait = size_t(test->front().getAsInteger().value_or(-1));
  if (trait >= traits.size())
    return false;
  tree.push_back(
      {traits[trait],
       float(std::clamp(test->back().getAsNumber().value_or(0), -1e31, 1e31))});
  if (!parseSubtree(items, traits, depth + 1, tree))
    return false;
  tree[own].skip = int32_t(tree.size() - own);
  return parseSubtree(items, traits, depth + 1, tree);
}

static Result<Forest> parseForest(const json::Object &object,
                                  const Operator &op) {
  std::vector<std::string> known = traitNames(op);
  std::vector<int32_t> traits;
  for (llvm::StringRef name :
       llvm::split(object.getString("traits").value_or(""), ' ')) {
    traits.push_back(int32_t(llvm::find(known, name) - known.begin()));
    if (traits.back() == std::ssize(known))
      return fail("unknown trait '", name.str(), "'");
  }
  const json::Array *trees = object.getArray("trees");
  if (!trees)
    return fail("'trees' is missing");
  Forest forest;
  for (const json::Value &tree : *trees)
    if (const json::Array *items = tree.getAsArray();
        !items ||
        !parseSubtree(*items, traits, 0, forest.trees.emplace_back()) ||
        forest.trees.back().size() != items->size())
      return fail("tree ", &tree - trees->data() + 1, " is damaged");
  return forest;
}

static Result<OperatorWeights> parseOperator(const std::string &op,
                                             const json::Object *object) {
  Result<const Operator *> known = findOperator(op);
  if (!object || !known)
    return fail("these are not the weights of an operator");
  OperatorWeights weights{object->getString("devices").value_or("").str(),
                          object->getInteger("searches").value_or(0)};
  SD_ASSIGN(weights.ranking, parseRanking(*object));
  SD_ASSIGN(weights.correction, parseForest(*object, **known));
  return weights;
}

Result<Weights> Weights::parse(std::string_view text) {
  llvm::StringRef rest = text;
  rest.consume_front("\xEF\xBB\xBF");
  Result<json::Value> value = parseJson(rest);
  if (!value)
    return fail("these are not SparseDitto's weights: ", value.message());
  const json::Object *object = value->getAsObject();
  std::optional<int64_t> version =
      object ? object->getInteger("sparseditto_weights") : std::nullopt;
  if (version && *version != kVersion)
    return fail("the weights have format version ", *version,
                ", and this SparseDitto reads version ", kVersion);
  if (!version || !object->getObject("operators"))
    return fail("these are not SparseDitto's weights");
  Weights weights;
  for (const auto &[op, own] : *object->getObject("operators")) {
    Result<OperatorWeights> parsed = parseOperator(op.str(), own.getAsObject());
    if (!parsed)
      return fail(op.str(), ": ", parsed.message());
    weights.own[op.str()] =
        std::make_shared<OperatorWeights>(std::move(*parsed));
  }
  return weights;
}

Result<Weights> Weights::read(std::string path) {
  if (path.empty())
    path = llvm::sys::Process::GetEnv("SPARSEDITTO_WEIGHTS").value_or("");
  if (path.empty())
    return Weights();
  SD_ASSIGN(std::string text, readUnpacked(path));
  Result<Weights> weights = parse(text);
  if (!weights)
    return fail("'", path, "': ", weights.message());
  return weights;
}
