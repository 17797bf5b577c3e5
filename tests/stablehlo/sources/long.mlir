// What JAX writes for `jnp.cumsum`, `jnp.argmax`, `lax.scan` and a stencil.

func.func @cumsum(%x: tensor<1000000xi32>) -> tensor<1000000xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[999999, 0]]> : tensor<1x2xi64>, window_dimensions = array<i64: 1000000>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %sum = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }) : (tensor<1000000xi32>, tensor<i32>) -> tensor<1000000xi32>
  return %r : tensor<1000000xi32>
}

// -----

func.func @argmax(%x: tensor<2x70001xi32>) -> tensor<2xi32> {
  %places = stablehlo.iota dim = 1 : tensor<2x70001xi32>
  %lowest = stablehlo.constant dense<-2147483648> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:2 = stablehlo.reduce(%x init: %lowest), (%places init: %zero) across dimensions = [1]
      : (tensor<2x70001xi32>, tensor<2x70001xi32>, tensor<i32>, tensor<i32>) -> (tensor<2xi32>, tensor<2xi32>)
   reducer(%a: tensor<i32>, %b: tensor<i32>) (%i: tensor<i32>, %j: tensor<i32>) {
    %stays = stablehlo.compare GE, %a, %b, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %value = stablehlo.select %stays, %a, %b : tensor<i1>, tensor<i32>
    %place = stablehlo.select %stays, %i, %j : tensor<i1>, tensor<i32>
    stablehlo.return %value, %place : tensor<i32>, tensor<i32>
  }
  return %r#1 : tensor<2xi32>
}

// -----

func.func @steps(%x: tensor<300xi32>, %count: tensor<i32>) -> tensor<300xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %first = stablehlo.constant dense<1> : tensor<1xi32>
  %r:4 = stablehlo.while(%i = %zero, %n = %count, %state = %first, %all = %x) : tensor<i32>, tensor<i32>, tensor<1xi32>, tensor<300xi32>
  cond {
    %goes_on = stablehlo.compare LT, %i, %n, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %term = stablehlo.dynamic_slice %x, %i, sizes = [1] : (tensor<300xi32>, tensor<i32>) -> tensor<1xi32>
    %next = stablehlo.subtract %term, %state : tensor<1xi32>
    %more = stablehlo.dynamic_update_slice %all, %next, %i : (tensor<300xi32>, tensor<1xi32>, tensor<i32>) -> tensor<300xi32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %n, %next, %more : tensor<i32>, tensor<i32>, tensor<1xi32>, tensor<300xi32>
  }
  return %r#3 : tensor<300xi32>
}

// -----

func.func @stencil(%x: tensor<12x101xi32>) -> tensor<12x101xi32> {
  %head = stablehlo.slice %x [0:12, 0:98] : (tensor<12x101xi32>) -> tensor<12x98xi32>
  %tail = stablehlo.slice %x [0:12, 98:101] : (tensor<12x101xi32>) -> tensor<12x3xi32>
  %rolled = stablehlo.concatenate %tail, %head, dim = 1 : (tensor<12x3xi32>, tensor<12x98xi32>) -> tensor<12x101xi32>
  %above = stablehlo.slice %x [0:10, 0:94] : (tensor<12x101xi32>) -> tensor<10x94xi32>
  %below = stablehlo.slice %x [2:12, 7:101] : (tensor<12x101xi32>) -> tensor<10x94xi32>
  %sum = stablehlo.add %above, %below : tensor<10x94xi32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %r = stablehlo.dynamic_update_slice %rolled, %sum, %one, %one
      : (tensor<12x101xi32>, tensor<10x94xi32>, tensor<i32>, tensor<i32>) -> tensor<12x101xi32>
  return %r : tensor<12x101xi32>
}
