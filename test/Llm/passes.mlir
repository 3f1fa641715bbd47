// RUN: %transcript '#sparseditto.config<repr = <layout = csr>, schedule = <split = rows>, hw = <block = 64>>' > %t
// RUN: sd-opt %s --sparseditto-analyze=sample=%root/examples/torus.mtx --sparseditto-rank=device=emulator \
// RUN:   --sparseditto-plan="device=emulator llm=replay:%t llm-branches=1" 2>&1 | FileCheck %s --check-prefix=PLAN
// PLAN: remark: the model made 1 attempts (1 ok) in 1 requests
// PLAN: candidates = [#sparseditto.config<repr = <layout = csr>, schedule = <split = rows>, hw = <block = 64>>, #sparseditto.config

// RUN: sd-opt %s --sparseditto-analyze=sample=%root/examples/torus.mtx --sparseditto-rank=device=emulator -o %t.ranked
// RUN: for before in --cse --sparseditto-plan=device=emulator; do sd-opt %t.ranked $before \
// RUN:   --sparseditto-llm-plan="device=emulator llm=replay:%t llm-branches=1" 2>&1 | FileCheck %s --check-prefix=PLAN || exit; done
// RUN: %refused sd-opt %t.ranked --sparseditto-llm-plan 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: error: llm= must give the URL of a model

// RUN: sd-opt %s --sparseditto-tune="device=emulator budget=0 sample=%root/examples/torus.mtx llm=replay:%t" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TUNE
// TUNE: remark: the model made 1 attempts (1 ok) {{.*}} stopped early
// TUNE: sparseditto.spmv {{.*}} {config =

// RUN: %refused sd-opt %s --sparseditto-tune="device=emulator model=m" 2>&1 | FileCheck %s --check-prefix=ALONE
// ALONE: error: model and transcript need llm

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>

func.func @product(%a: !a, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = sparseditto.spmv %a, %x, %y : !a, tensor<?xf32>, tensor<?xf32>
  return %r : tensor<?xf32>
}
