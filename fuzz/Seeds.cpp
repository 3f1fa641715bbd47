//===- Seeds.cpp - Valid inputs for the fuzzers to start from -------------===//

#include "Codegen/Designs.h"
#include "Matrix/IO/Npy.h"
#include "Matrix/SampleFiles.h"

#include "sparseditto/Support/Files.h"

#include <filesystem>

using namespace sparseditto;
using namespace std::string_literals;

using Seeds = std::vector<std::string>;

static Result<Seeds> matrixSeeds() {
  std::string sample(kSampleFile), utf16 = "\xff\xfe";
  for (char c : sample)
    utf16 += {c, '\0'};
  Seeds seeds = {
      sample,
      utf16,
      "%%MatrixMarket matrix coordinate pattern symmetric\r\n%\r\n2 2 1\r\n2 1",
      "%%MatrixMarket matrix coordinate integer skew-symmetric\n2 2 1\n2 1 3\n",
      "%%MatrixMarket matrix array real symmetric\n2 2\n1.5D+01\n-inf\n1.5-100",
      "t\n4 1 1 2\nRUA 3 3 4 0\n(4I3) (4I3) (1P,3D10.2)\n  1  2  3  5\n"
      "  1  3  1  3\n  1.00D+00  3.00D+00  2.00E 00\n  4.00D+00\n",
      "t\n4 1 1 1 1\nRZA 2 2 1 0\n(8I1)(8I1)(2(1X,F4.1))\nF 1\n122\n2\n1.5\n7",
      "2, 3, 3\n0 2 3\n2 0 1\n",
      "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n2\t0\n",
      "sep=;\n\"id\";target;source;note;weight\n0;1;2;\"a;b\";0.5\n;;;\n",
      "\xef\xbb\xbf"
      "1,2,1e3\r2,1,nan\r",
      "1 1 1.5\n2 3 -2\n",
      "% sym positive\n% 2 3 3\n1 2 5 99\n2 3 7 98\n",
      "# Undirected graph\n# 3 nodes, 1 edges\n0 1 {'a': [1], 'weight': 4}\n",
      ",0,1\n0,0.5,0\n1,0,2\n",
      "c x\np edge 3 2\nn 1 5\ne 1 2\ne 2 3 7\n",
      "3 1 011 2\n7 7 3 5\n8 8\n9 9 1 5\n",
      "2 2\n4 5\n1 3 2\n2 1 7\n",
      tar({{"m/m_b.mtx", "x"}, {"m/m.mtx", sample}}),
      zip({{"README", "x"}, {"a.tns", "1 1 1\n"}})};
  for (const char *codec : {"gzip", "bzip2", "xz", "zstd"})
    seeds.push_back(compress(sample, codec));
  for (std::string type : {"|b1", ">i2", "<f2", "<u4", ">f8"}) {
    std::string array = io::npyHeader(type, std::array<int64_t, 2>{2, 3}) +
                        std::string(size_t(6) * (type.back() - '0'), '\1');
    seeds.insert(seeds.end(), {array, replaceAll(array, "False", "True ")});
  }
  TemporaryFile saved("", "a.npz");
  SD_TRY(writeMatrix(saved.path, {1, 1, {0, 1}, {0}}, "\0\0\0\0"s,
                     ElementType::F32));
  SD_ASSIGN(seeds.emplace_back(), readFile(saved.path));
  return seeds;
}

static Result<Seeds> planSeeds() {
  std::vector<std::pair<Design, Signature>> all = {
      {genericDesign({"spgemm"}), {"spgemm"}},
      {{{.layout = "pairs", .split = Split::Entries, .cut = 4}},
       {"spgemm-values"}},
      {{{.layout = "places", .lanes = 4, .table = 256}}, {"spgemm-values"}}};
  for (const designs::Case &c : designs::kCases) {
    SD_ASSIGN(Design design, designs::designOf(c));
    all.emplace_back(design, signatureOf(c.width));
  }
  std::vector<Plan> plans;
  for (const auto &[design, signature] : all) {
    SD_ASSIGN(plans.emplace_back(), generatePlan(design, signature, {}));
    if (plans.size() % 4 == 1)
      SD_TRY(addGenericProgram(plans.back(), {}));
  }
  Signature sddmm = (*findOperator("sddmm"))->signature(ElementType::F16, 8);
  SD_ASSIGN(plans.emplace_back(), buildPlan(genericDesign(sddmm), sddmm, {}));
  Seeds seeds;
  for (Plan &plan : plans) {
    // Changes to text that nothing reads would be wasted.
    plan.config.clear();
    for (Kernel &kernel : plan.kernels)
      kernel.ir.clear();
    seeds.push_back(serializePlan(plan));
  }
  return seeds;
}

static Seeds replySeeds() {
  Seeds seeds = {
      R"({"choices": [{"message": {"content": "a\n```cuda\n__global__ b\n```",
          "refusal": null}, "finish_reason": "length"}],
          "usage": {"prompt_tokens": 3, "completion_tokens": 4e1}})",
      R"({"content": [{"type": "text", "text": "{\"designs\": [\u00e9]}"}],
          "stop_reason": "max_tokens", "usage": {"input_tokens": 3}})",
      R"(<think>a</think>{"designs": [{"base": 2, "changes": [
          {"part": 1, "field": "block", "value": 64}]}]})"};
  for (const designs::Case &c : designs::kCases)
    seeds.push_back(concat("Try:\n```mlir\n",
                           configText(c.repr, c.schedule, c.hardware, c.rest),
                           "\n```\n"));
  return seeds;
}

static Status writeSeeds(const std::string &folder, std::string_view target) {
  // The target `npz` makes a file of any input.
  SD_ASSIGN(Seeds seeds, target == "matrix"  ? matrixSeeds()
                         : target == "plan"  ? planSeeds()
                         : target == "reply" ? replySeeds()
                                             : Seeds{"\1"});
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  for (auto [i, seed] : llvm::enumerate(seeds))
    SD_TRY(writeFile(concat(folder, "/seed", i), {seed}));
  return ok();
}

int main(int argc, char **argv) {
  Status status = argc == 3 ? writeSeeds(argv[2], argv[1])
                            : fail("usage: write-seeds TARGET FOLDER");
  if (!status)
    std::fprintf(stderr, "%s\n", status.message().c_str());
  return !status;
}
