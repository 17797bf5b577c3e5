// Swaps the halves of x and adds 1, `steps` times.
func.func @turn(%x: tensor<${N}xi32>, %steps: index) -> tensor<${N}xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = arith.constant ${N} : index
  %half = arith.divui %n, %c2 : index
  %one = arith.constant 1 : i32
  %y = scf.for %step = %c0 to %steps step %c1 iter_args(%old = %x) -> tensor<${N}xi32> {
    %new = tensor.generate {
    ^bb0(%i: index):
      %shifted = arith.addi %i, %half : index
      %j = arith.remui %shifted, %n : index
      %value = tensor.extract %old[%j] : tensor<${N}xi32>
      %sum = arith.addi %value, %one : i32
      tensor.yield %sum : i32
    } : tensor<${N}xi32>
    scf.yield %new : tensor<${N}xi32>
  }
  return %y : tensor<${N}xi32>
}
