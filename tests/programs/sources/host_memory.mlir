// allocations with layouts
func.func @main(%x: memref<?x3xf32>, %n: index) -> (memref<?x3xf32>, memref<?xf32>, memref<2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %more = arith.addi %n, %c1 : index
  %a = memref.alloca(%n) : memref<?x3xf32>
  memref.copy %x, %a : memref<?x3xf32> to memref<?x3xf32>
  %row = memref.collapse_shape %a [[0, 1]] : memref<?x3xf32> into memref<?xf32>
  %size = memref.dim %row, %c0 : memref<?xf32>
  %own = memref.alloc(%size) : memref<?xf32>
  memref.copy %row, %own : memref<?xf32> to memref<?xf32>
  %short = memref.realloc %own(%n) : memref<?xf32> to memref<?xf32>
  %long = memref.realloc %short(%more) : memref<?xf32> to memref<?xf32>
  %seven = arith.constant 7.0 : f32
  memref.store %seven, %long[%n] : memref<?xf32>
  %pair = memref.alloc() : memref<2xf32>
  %v = vector.broadcast %seven : f32 to vector<2xf32>
  vector.store %v, %pair[%c0] : memref<2xf32>, vector<2xf32>
  %old = memref.atomic_rmw addf %seven, %pair[%c1] : (f32, memref<2xf32>) -> f32
  %older = memref.atomic_rmw maximumf %old, %x[%c0, %c1] : (f32, memref<?x3xf32>) -> f32
  return %x, %long, %pair : memref<?x3xf32>, memref<?xf32>, memref<2xf32>
}

// ----- memrefs that a loop swaps and allocates
func.func @main(%x: memref<?xi32>, %y: memref<?xi32>, %n: index) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %y) -> (memref<?xi32>, memref<?xi32>) {
    %sum = memref.alloc(%n) : memref<?xi32>
    linalg.add ins(%a, %b : memref<?xi32>, memref<?xi32>) outs(%sum : memref<?xi32>)
    %first = memref.load %sum[%i] : memref<?xi32>
    memref.store %first, %b[%c0] : memref<?xi32>
    %odd = arith.trunci %first : i32 to i1
    %next = arith.select %odd, %sum, %a : memref<?xi32>
    scf.yield %b, %next : memref<?xi32>, memref<?xi32>
  }
  return %r#1 : memref<?xi32>
}

// ----- memrefs through branches and calls
func.func private @grown(%m: memref<?xi32>, %i: index) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %x = memref.load %m[%i] : memref<?xi32>
  %odd = arith.trunci %x : i32 to i1
  cf.cond_br %odd, ^same, ^new
^same:
  return %m : memref<?xi32>
^new:
  %n = memref.dim %m, %c0 : memref<?xi32>
  %new = memref.alloc(%n) : memref<?xi32>
  linalg.add ins(%m, %m : memref<?xi32>, memref<?xi32>) outs(%new : memref<?xi32>)
  return %new : memref<?xi32>
}
func.func @main(%x: memref<?xi32>, %n: index) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^loop(%c0, %x : index, memref<?xi32>)
^loop(%i: index, %m: memref<?xi32>):
  %next = call @grown(%m, %i) : (memref<?xi32>, index) -> memref<?xi32>
  %j = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %j, %n : index
  cf.cond_br %more, ^loop(%j, %next : index, memref<?xi32>), ^done
^done:
  return %next : memref<?xi32>
}

// ----- a tensor that a later block reads
func.func @main(%x: tensor<?xi32>, %out: memref<?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^loop(%c0 : index)
^loop(%i: index):
  %v = tensor.extract %x[%i] : tensor<?xi32>
  %all = tensor.splat %v[%n] : tensor<?xi32>
  %t = arith.muli %all, %x : tensor<?xi32>
  %j = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %j, %n : index
  cf.cond_br %more, ^loop(%j : index), ^done
^done:
  %sum = arith.addi %t, %x : tensor<?xi32>
  bufferization.materialize_in_destination %sum in writable %out : (tensor<?xi32>, memref<?xi32>) -> ()
  return
}

// ----- views of one pool, which a loop swaps
func.func @main(%x: memref<4xf32>, %pool: memref<48xi8>, %n: index) -> memref<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c24 = arith.constant 24 : index
  %a = memref.view %pool[%c8][] : memref<48xi8> to memref<4xf32>
  %rest = memref.view %pool[%c24][] : memref<48xi8> to memref<24xi8>
  %b = memref.view %rest[%c8][] : memref<24xi8> to memref<4xf32>
  memref.copy %x, %a : memref<4xf32> to memref<4xf32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%from = %a, %to = %b) -> (memref<4xf32>, memref<4xf32>) {
    linalg.add ins(%from, %x : memref<4xf32>, memref<4xf32>) outs(%to : memref<4xf32>)
    %first = arith.cmpi eq, %i, %c0 : index
    %other = arith.select %first, %x, %from : memref<4xf32>
    scf.yield %to, %other : memref<4xf32>, memref<4xf32>
  }
  %tail = memref.reinterpret_cast %r#0 to offset: [2], sizes: [2], strides: [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 2>>
  %out = memref.alloc() : memref<2xf32>
  memref.copy %tail, %out : memref<2xf32, strided<[1], offset: 2>> to memref<2xf32>
  return %out : memref<2xf32>
}
