; What other front ends emit, and clang does not.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%Nested = type { i8, { i32, [2 x i16] }, double }

define void @store_nested(ptr addrspace(100) %p, i8 %tag, i32 %count, i16 %half, double %real) {
  %a = insertvalue %Nested poison, i8 %tag, 0
  %b = insertvalue %Nested %a, i32 %count, 1, 0
  %c = insertvalue %Nested %b, [2 x i16] [i16 7, i16 8], 1, 1
  %d = insertvalue %Nested %c, i16 %half, 1, 1, 1
  %e = insertvalue %Nested %d, double %real, 2
  store %Nested %e, ptr addrspace(100) %p
  ret void
}

define i32 @load_nested(ptr addrspace(100) %p) {
  %whole = load %Nested, ptr addrspace(100) %p
  %inner = extractvalue %Nested %whole, 1
  %count = extractvalue { i32, [2 x i16] } %inner, 0
  %half = extractvalue %Nested %whole, 1, 1, 1
  %wider = zext i16 %half to i32
  %sum = add i32 %count, %wider
  ret i32 %sum
}

define void @copy_array(ptr addrspace(100) %to, ptr addrspace(100) %from) {
  %whole = load [100 x i16], ptr addrspace(100) %from
  store [100 x i16] %whole, ptr addrspace(100) %to
  ret void
}

define void @increment_three_bytes(ptr addrspace(100) %p) {
  %old = load i24, ptr addrspace(100) %p, align 1
  %new = add i24 %old, 1
  store i24 %new, ptr addrspace(100) %p, align 1
  ret void
}

define i64 @sum_through_vector(ptr %first, ptr %second) {
  %one = insertelement <2 x ptr> poison, ptr %first, i32 0
  %both = insertelement <2 x ptr> %one, ptr %second, i32 1
  %wide = addrspacecast <2 x ptr> %both to <2 x ptr addrspace(100)>
  %next = getelementptr i64, <2 x ptr addrspace(100)> %wide, i64 1
  %values = call <2 x i64> @llvm.masked.gather(<2 x ptr addrspace(100)> %next, <2 x i1> splat (i1 true), <2 x i64> poison)
  %sum = call i64 @llvm.vector.reduce.add(<2 x i64> %values)
  ret i64 %sum
}
