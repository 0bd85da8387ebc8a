; LOWERED: -O2
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%Padded = type { i8, { i32, [2 x i16] }, double, i8 }

; CHECK-LABEL: define {{.*}} @unused_fields(
; CHECK: @__pgas_get({{.*}}, i64 2,
; CHECK-NOT: @__pgas_get
define i16 @unused_fields(ptr addrspace(100) %p) {
  %whole = load %Padded, ptr addrspace(100) %p
  %inner = extractvalue %Padded %whole, 1
  %half = extractvalue { i32, [2 x i16] } %inner, 1, 1
  ret i16 %half
}

; CHECK-LABEL: define {{.*}} @padding(
; CHECK: @__pgas_put({{.*}}, i64 25,
; CHECK-NOT: @__pgas_put
define void @padding(ptr addrspace(100) %p, %Padded %whole) {
  store %Padded %whole, ptr addrspace(100) %p
  ret void
}

; CHECK-LABEL: define {{.*}} @undefined_fields(
; CHECK: @__pgas_put({{.*}}, i64 8,
; CHECK-NOT: @__pgas_put
define void @undefined_fields(ptr addrspace(100) %p, i32 %x) {
  %one = insertvalue [2 x [3 x i32]] undef, i32 %x, 0, 2
  %two = insertvalue [2 x [3 x i32]] %one, i32 7, 1, 0
  store [2 x [3 x i32]] %two, ptr addrspace(100) %p
  ret void
}

; CHECK-LABEL: define {{.*}} @volatile_stays_whole(
; CHECK: load volatile %Padded, ptr %
; CHECK: @__pgas_get({{.*}}, i64 32,
define i8 @volatile_stays_whole(ptr addrspace(100) %p) {
  %whole = load volatile %Padded, ptr addrspace(100) %p
  %tag = extractvalue %Padded %whole, 0
  ret i8 %tag
}
