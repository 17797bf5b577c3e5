// Each program is compared with upstream. Its first line has its name, and the sizes that each `?` and index takes.

// -----
// elements: 1 4
func.func @main(%x: tensor<?x3xf32>, %n: index) -> (tensor<?x3xf32>, tensor<2x2xf32>, tensor<2x5xf32>, tensor<?x2xindex>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.subi %n, %c1 : index
  %a = tensor.extract %x[%last, %c1] : tensor<?x3xf32>
  %b = tensor.extract %x[%c0, %c0] : tensor<?x3xf32>
  %inserted = tensor.insert %a into %x[%c0, %c0] : tensor<?x3xf32>
  %few = tensor.from_elements %a, %b, %b, %a : tensor<2x2xf32>
  %many = tensor.from_elements %a, %b, %b, %a, %a, %a, %b, %b, %b, %a : tensor<2x5xf32>
  %rank = tensor.rank %x : tensor<?x3xf32>
  %made = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    %k = arith.muli %i, %rank : index
    %l = arith.subi %k, %j : index
    tensor.yield %l : index
  } : tensor<?x2xindex>
  %splat = tensor.splat %a[%n] : tensor<?xf32>
  return %inserted, %few, %many, %made, %splat : tensor<?x3xf32>, tensor<2x2xf32>, tensor<2x5xf32>, tensor<?x2xindex>, tensor<?xf32>
}

// -----
// reshapes: 0 1 5
func.func @main(%x: tensor<?x6x?xi16>, %one: tensor<1x1xi16>, %n: index) -> (tensor<?x?xi16>, tensor<?x2x3x?xi16>, tensor<?x?x2xi16>, tensor<i16>, tensor<1xi16>) {
  %c3 = arith.constant 3 : index
  %c2 = arith.constant 2 : index
  %flat = tensor.collapse_shape %x [[0], [1, 2]] : tensor<?x6x?xi16> into tensor<?x?xi16>
  %split = tensor.expand_shape %x [[0], [1, 2], [3]] output_shape [%n, 2, 3, %n] : tensor<?x6x?xi16> into tensor<?x2x3x?xi16>
  %m = arith.muli %n, %c3 : index
  %shape = tensor.from_elements %m, %n, %c2 : tensor<3xindex>
  %other = tensor.reshape %x(%shape) : (tensor<?x6x?xi16>, tensor<3xindex>) -> tensor<?x?x2xi16>
  %scalar = tensor.collapse_shape %one [] : tensor<1x1xi16> into tensor<i16>
  %row = tensor.expand_shape %scalar [] output_shape [1] : tensor<i16> into tensor<1xi16>
  return %flat, %split, %other, %scalar, %row : tensor<?x?xi16>, tensor<?x2x3x?xi16>, tensor<?x?x2xi16>, tensor<i16>, tensor<1xi16>
}

// -----
// slices: 0 1 3
func.func @main(%x: tensor<7x9xi32>, %y: tensor<?x4xi32>, %n: index) -> (tensor<?x4xi32>, tensor<3xi32>, tensor<7x9xi32>, tensor<7x9xi32>, tensor<7x9xi32>, tensor<7x9xi32>) {
  %strided = tensor.extract_slice %x[1, 2] [%n, 4] [2, 2] : tensor<7x9xi32> to tensor<?x4xi32>
  %column = tensor.extract_slice %x[%n, 8] [3, 1] [1, 1] : tensor<7x9xi32> to tensor<3xi32>
  %small = tensor.insert_slice %column into %x[2, %n] [1, 3] [1, 2] : tensor<3xi32> into tensor<7x9xi32>
  %unknown = tensor.insert_slice %y into %small[0, 1] [%n, 4] [3, 1] : tensor<?x4xi32> into tensor<7x9xi32>
  %half = tensor.extract_slice %x[3, 0] [4, 5] [1, 1] : tensor<7x9xi32> to tensor<4x5xi32>
  %large = tensor.insert_slice %half into %x[0, %n] [4, 5] [2, 1] : tensor<4x5xi32> into tensor<7x9xi32>
  %corner = tensor.extract_slice %large[0, 0] [2, 2] [1, 1] : tensor<7x9xi32> to tensor<2x2xi32>
  %shifted = tensor.insert_slice %corner into %large[1, 1] [2, 2] [1, 1] : tensor<2x2xi32> into tensor<7x9xi32>
  return %strided, %column, %small, %unknown, %large, %shifted : tensor<?x4xi32>, tensor<3xi32>, tensor<7x9xi32>, tensor<7x9xi32>, tensor<7x9xi32>, tensor<7x9xi32>
}

// -----
// pads_and_joins: 0 1 3
func.func @main(%x: tensor<?x2xi8>, %y: tensor<3x2xi8>, %n: index) -> (tensor<?x5xi8>, tensor<?x2xi8>, tensor<3x20xi8>) {
  %padded = tensor.pad %x nofold low[%n, 0] high[1, 3] {
  ^bb0(%i: index, %j: index):
    %k = arith.subi %i, %j : index
    %v = arith.index_cast %k : index to i8
    tensor.yield %v : i8
  } : tensor<?x2xi8> to tensor<?x5xi8>
  %rows = tensor.concat dim(0) %x, %y, %x : (tensor<?x2xi8>, tensor<3x2xi8>, tensor<?x2xi8>) -> tensor<?x2xi8>
  %z = arith.muli %y, %y : tensor<3x2xi8>
  %columns = tensor.concat dim(1) %y, %z, %z, %y, %y, %y, %z, %y, %z, %z : (tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>, tensor<3x2xi8>) -> tensor<3x20xi8>
  return %padded, %rows, %columns : tensor<?x5xi8>, tensor<?x2xi8>, tensor<3x20xi8>
}

// -----
// elementwise: 0 5
func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>, %k: tensor<?xi32>, %z: tensor<4xf32>) -> (tensor<?xf32>, tensor<?xi1>, tensor<?xi32>, tensor<?xf32>) {
  %less = arith.cmpf olt, %x, %y : tensor<?xf32>
  %size = math.absf %x : tensor<?xf32>
  %other = arith.sitofp %k : tensor<?xi32> to tensor<?xf32>
  %chosen = arith.select %less, %size, %other : tensor<?xi1>, tensor<?xf32>
  %low, %high = arith.mului_extended %k, %k : tensor<?xi32>
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %is_empty = arith.cmpi eq, %n, %c0 : index
  %any = tensor.cast %z : tensor<4xf32> to tensor<?xf32>
  %whole = scf.if %is_empty -> tensor<?xf32> {
    scf.yield %any : tensor<?xf32>
  } else {
    scf.yield %chosen : tensor<?xf32>
  }
  return %chosen, %less, %high, %whole : tensor<?xf32>, tensor<?xi1>, tensor<?xi32>, tensor<?xf32>
}

// -----
// loop_of_slices: 0 6
func.func @main(%x: tensor<?x3xf32>, %h: tensor<3xf32>, %n: index) -> (tensor<?x3xf32>, tensor<3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%all = %x, %state = %h) -> (tensor<?x3xf32>, tensor<3xf32>) {
    %row = tensor.extract_slice %all[%i, 0] [1, 3] [1, 1] : tensor<?x3xf32> to tensor<3xf32>
    %next = arith.addf %row, %state : tensor<3xf32>
    %changed = tensor.insert_slice %state into %all[%i, 0] [1, 3] [1, 1] : tensor<3xf32> into tensor<?x3xf32>
    scf.yield %changed, %next : tensor<?x3xf32>, tensor<3xf32>
  }
  return %r#0, %r#1 : tensor<?x3xf32>, tensor<3xf32>
}

// -----
// bufferization: 0 4
func.func @main(%m: memref<?xf32>, %out: memref<?xf32>, %x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %t = bufferization.to_tensor %m restrict : memref<?xf32> to tensor<?xf32>
  %sum = arith.addf %t, %x : tensor<?xf32>
  bufferization.materialize_in_destination %sum in writable %out : (tensor<?xf32>, memref<?xf32>) -> ()
  %copy = bufferization.alloc_tensor() copy(%sum) : tensor<?xf32>
  %buffer = bufferization.to_buffer %copy read_only : tensor<?xf32> to memref<?xf32>
  %clone = bufferization.clone %buffer : memref<?xf32> to memref<?xf32>
  linalg.mul ins(%clone, %buffer : memref<?xf32>, memref<?xf32>) outs(%clone : memref<?xf32>)
  %back = bufferization.to_tensor %clone restrict : memref<?xf32> to tensor<?xf32>
  return %copy, %back : tensor<?xf32>, tensor<?xf32>
}
