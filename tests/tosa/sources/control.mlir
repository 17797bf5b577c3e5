// Doubles %x until its sum passes 100, negates it if that took more than two steps, and adds it to a variable.
tosa.variable @total = dense<[1, 2, 3]> : tensor<3xi32>

func.func @main(%x: tensor<3xi32>) -> (tensor<3xi32>, tensor<i32>) {
  %zero = "tosa.const"() <{values = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %one = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %two = tosa.add %one, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %limit = "tosa.const"() <{values = dense<100> : tensor<1xi32>}> : () -> tensor<1xi32>
  %r:2 = tosa.while_loop (%v = %x, %n = %zero) : (tensor<3xi32>, tensor<i32>) -> (tensor<3xi32>, tensor<i32>) {
    %sum = tosa.reduce_sum %v {axis = 0 : i32} : (tensor<3xi32>) -> tensor<1xi32>
    %more = tosa.greater_equal %limit, %sum : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
    tosa.yield %more : tensor<1xi1>
  } do {
  ^bb0(%v: tensor<3xi32>, %n: tensor<i32>):
    %twice = tosa.add %v, %v : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
    %next = tosa.add %n, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %twice, %next : tensor<3xi32>, tensor<i32>
  }
  %long = tosa.greater %r#1, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %signed = tosa.cond_if %long -> (tensor<3xi32>) {
    %point = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %negated = tosa.negate %r#0, %point, %point : (tensor<3xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<3xi32>
    tosa.yield %negated : tensor<3xi32>
  } else {
    tosa.yield %r#0 : tensor<3xi32>
  }
  %before = tosa.variable_read @total : tensor<3xi32>
  %after = tosa.add %before, %signed : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  tosa.variable_write @total, %after : tensor<3xi32>
  %now = tosa.variable_read @total : tensor<3xi32>
  return %now, %r#1 : tensor<3xi32>, tensor<i32>
}
