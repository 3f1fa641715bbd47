//===- PatternHashTest.cpp - Plans that are bound to a pattern ------------===//

#include "Products.h"

#include "sparseditto/Runtime/PatternHash.h"
#include "sparseditto/Runtime/SpGEMM.h"

using namespace sparseditto;

namespace {

/// The same shape and row lengths, and one other column.
CsrMatrix withOneEntryMoved(CsrMatrix matrix) {
  ++matrix.colIdx[matrix.rowPtr[1] - 1];
  return matrix;
}

TEST(PatternHash, IsSha256OfTheDocumentedWords) {
  // From Python: hashlib.sha256(struct.pack("<5i", 1, 2, 0, 1, 1)).
  EXPECT_EQ(hashPatterns({1, 2, {0, 1}, {1}}),
            "385a28ce48b1f42ca51a793ee55d2bfa864affc4913964155c6927181d75319c");
}

TEST(PatternHash, SendsOtherMatricesToTheGenericProgram) {
  CsrMatrix own = bandedMatrix(), other = withOneEntryMoved(own);
  ASSERT_ASSIGN(Plan plan, testPlan({{.team = 4}}, signatureOf(1), true));
  plan.pattern = hashPatterns(own);
  for (const CsrMatrix *matrix : {&own, &other}) {
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, *matrix));
    EXPECT_TRUE(succeeds(checkAgainstHost(bound, *matrix, 1, 0.5, false)));
    EXPECT_EQ(bound.fallbackReason(),
              matrix == &own
                  ? ""
                  : "the tuned kernels were checked on another pattern");
  }
  plan.generic.reset();
  EXPECT_TRUE(failsWith(bindWithValues(plan, other), "another pattern"));
}

TEST(PatternHash, CoversTheRightOperand) {
  CsrMatrix a = bandedMatrix(50, 50), other = withOneEntryMoved(a);
  Signature signature{"spgemm-values"};
  ASSERT_ASSIGN(Plan plan, testPlan(genericDesign(signature), signature, true));
  plan.pattern = hashPatterns(a, &a);
  for (const CsrMatrix *b : {&a, &other}) {
    ASSERT_ASSIGN(BoundSpGEMM bound,
                  BoundSpGEMM::bind(testDevice(), plan, a, *b));
    EXPECT_EQ(bound.fallbackReason().empty(), b == &a);
  }
}

} // namespace
