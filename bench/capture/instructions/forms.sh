# shellcheck shell=bash
# The instruction forms that a capture runs. Each family becomes one program.
#
#   forms 'RESULT = SOURCE...' MNEMONIC...
#
# T and S are a mnemonic's first and second types, and W is twice as wide as T. A source can also be
# a kind of input from inputs.h. Three variables can precede `forms`:
#
#   code   PTX to run in place of "OP d, a, b, c, e;". OP is the mnemonic and TYPE its first type.
#          p and q are spare predicates, x and y spare words, and %5 and %6 the addresses of the
#          thread's own 8 bytes in global and shared memory.
#   label  Tells forms with the same mnemonic apart.
#   rule   How near the simulator must come: `exact` (the default), `ulps=N`, `abs=N` (within 2^-N,
#          times the result if that exceeds 1), or `free` (PTX promises nothing).

family_integer() {
  forms 'T = T T' {add,sub,mul.lo}.{u16,s32,u64} {mul.hi,div,rem,min,max}.{u,s}{16,32,64} \
    {add,sub}.sat.s32 {min,max}.relu.s32 mul24.{lo,hi}.{u,s}32
  forms 'T = T T T' mad.lo.{u16,s32,u64} {mad.hi,sad}.{u,s}{16,32,64} {mad,mad24}.hi.sat.s32 \
    mad24.{lo,hi}.{u,s}32
  forms 'W = T T' mul.wide.{u,s}{16,32}
  forms 'W = T T W' mad.wide.{u,s}{16,32}
  forms 'T = T' {neg,abs}.s{16,32,64}
  label='by constant 0' code='OP d, a, 0;' rule=free forms 'T = T' {div,rem}.{u,s}{32,64}

  local carry='selp.TYPE d, 1, 0, c; add.cc.TYPE d, d, -1;'
  local borrow='selp.TYPE d, 1, 0, c; sub.cc.TYPE d, 0, d;'
  local op='OP d, a, b;' carried='addc.TYPE d, 0, 0;' borrowed='subc.TYPE d, 0, 0;'
  code="$carry $op" forms 'T = T T pred' addc.u{32,64}
  code="$borrow $op" forms 'T = T T pred' subc.u{32,64}
  label=carry code="$carry $op $carried" forms 'T = T T pred' {add,addc}.cc.u{32,64}
  label=borrow code="$borrow $op $borrowed" forms 'T = T T pred' {sub,subc}.cc.u{32,64}
  label='then addc' code="$op $carried" forms 'T = T T' sub.cc.u{32,64}
  label='then subc' code="$op $borrowed" forms 'T = T T' add.cc.u{32,64}
  op="${carry/ c;/ e;} OP d, a, b, c;"
  code=$op forms 'T = T T T pred' madc.{lo.u,hi.u,hi.s}{32,64}
  label=carry code="$op $carried" forms 'T = T T T pred' {mad,madc}.{lo.cc.u,hi.cc.u,hi.cc.s}{32,64}
}

family_bits() {
  forms 'T = T T' {and,or,xor}.{pred,b16,b32,b64}
  forms 'T = T' not.pred {not,cnot}.b{16,32,64} brev.b{32,64}
  forms 'u32 = T' {popc,clz}.b{32,64} bfind{,.shiftamt}.{u,s}{32,64}
  forms 'T = T count' shl.b{16,32,64} shr.{u,s}{16,32,64} szext.{clamp,wrap}.{u,s}32
  forms 'T = count count' bmsk.{clamp,wrap}.b32
  forms 'T = T count count' bfe.{u,s}{32,64}
  forms 'T = T T count count' bfi.b{32,64}
  forms 'T = T T count' shf.{l,r}.{clamp,wrap}.b32
  forms 'T = T lane offset' fns.b32
  label='past the width' rule=free forms 'T = T count offset' fns.b32
  forms 'T = bytes bytes u16x2' prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}
  local table
  for table in 0x1b 0xe8; do
    label=$table code="OP d, a, b, c, $table;" forms 'T = bytes bytes bytes' lop3.b32
  done
  code='OP x|d, a, b, c, 0x80, e;' forms 'pred = bytes bytes bytes pred' lop3.{and,or}.b32
  forms 'T = T T pred' selp.{b16,s32,f32,f64}
  forms 'T = T T S' slct.{b16,u64}.s32 slct{,.ftz}.b32.f32
  forms 'T = T' mov.{pred,b16,f32,f64}
  label=halves code='OP {x, y}, a; OP d, {y, x};' forms 'T = T' mov.b64
  label=halves code='.reg .b16 l, h; OP {l, h}, a; OP d, {h, l};' forms 'T = T' mov.b32
}

family_packed() {
  forms 'T = T T' {add,min,max}.{u,s}16x2 {min,max}.relu.s16x2
  forms 'b32 = bytes bytes b32' {dp4a,dp2a.lo,dp2a.hi}.{u,s}32.{u,s}32
  forms 'b32 = bytes bytes bytes' \
    v{add,sub,avrg,absdiff,min,max}{2,4}.{u32.u32.u32,s32.s32.s32}{,.sat,.add} \
    v{add,sub,min}{2,4}.{u32.s32.u32,s32.u32.s32}.sat \
    vset{2,4}.{u32.u32,s32.s32,u32.s32}.{eq,ne,lt,le,gt,ge,lt.add}
  forms 'u32 = s32 s32' cvt.pack.sat.{u,s}16.s32
  forms 'u32 = offset offset bytes' cvt.pack.sat.{u,s}{2,4,8}.s32.b32
}

family_compare() {
  local order=({eq,ne,lt,le,gt,ge}{,u} num nan)
  local both='selp.u32 x, 2, 0, q; selp.u32 y, 1, 0, p; or.b32 d, x, y;' test
  forms 'pred = T T' setp.{eq,ne,lt,le,gt,ge}.{u,s}{16,32,64} setp.{lo,ls,hi,hs}.u32 setp.eq.b32
  for test in "${order[@]}"; do
    forms 'pred = T T' "setp.$test".{f64,f32,ftz.f32,f16,ftz.f16,bf16}
    code="OP p|q, a, b; $both" forms 'u32 = T T' "setp.$test".{f16x2,bf16x2}
  done
  code="OP p|q, a, b, c; $both" forms 'u32 = T T pred' setp.lt.{and,or,xor}.{s32,f32,ftz.f16x2}
  forms 'T = S S' set.lt.{u32,s32,f32,f16,bf16}.{s16,u32,s64,f32,f64} \
    set.{lt,geu}.ftz.{u32,f32,f16}.f32 set.ne{,.ftz}.{u16,s32,f16}.f16 set.ne.{s16,u32,bf16}.bf16 \
    set.gtu{,.ftz}.{u32,f16x2}.f16x2 set.gtu.{s32,bf16x2}.bf16x2 set.le.bf16.f16
  forms 'T = S S pred' set.lt.{and,or,xor}.{u32.s32,f32.f32,f16x2.f16x2}
  forms 'pred = T' testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64}
}

family_floating() {
  forms 'T = T T' {add,sub,mul}{,.rn,.rz,.rm,.rp}{{,.ftz,.sat,.ftz.sat}.f32,.f64} \
    div.{rn,rz,rm,rp}.{f32,ftz.f32,f64} {min,max}{,.ftz}{,.NaN}{,.xorsign.abs}.f32 \
    {min,max}.f64 copysign.f{32,64}
  forms 'T = T T T' fma.{rn,rz,rm,rp}{{,.ftz,.sat,.ftz.sat}.f32,.f64} mad.{rn,rm}.f{32,64}
  forms 'T = T' {rcp,sqrt}.{rn,rz,rm,rp}.{f32,ftz.f32,f64} {neg,abs}.{f32,ftz.f32,f64}
}

family_half() {
  forms 'T = T T' {add,sub,mul}{{,.ftz,.sat,.rn.ftz.sat}.f16{,x2},.bf16{,x2}} \
    {min,max}{,.NaN}{,.xorsign.abs}.{f16,ftz.f16,f16x2,bf16,bf16x2}
  forms 'T = T T T' fma.rn{,.ftz}{,.sat,.relu}.f16{,x2} fma.rn{,.relu}.bf16{,x2}
  forms 'T = T' {neg,abs}.{f16,ftz.f16,bf16}{,x2}
}

# The bounds are the PTX manual's, plus room for the simulator's own error.
family_approximate() {
  rule=ulps=4 forms 'T = T' {rcp,sqrt,rsqrt,ex2}.approx{,.ftz}.f32
  rule=ulps=4 forms 'T = T T' div.full{,.ftz}.f32
  rule=ulps=4 forms 'T = T moderate' div.approx{,.ftz}.f32
  rule=abs=21 forms 'T = T' lg2.approx{,.ftz}.f32
  rule=abs=20 forms 'T = angle' {sin,cos}.approx{,.ftz}.f32
  label=anywhere rule=free forms 'T = T' {sin,cos}.approx{,.ftz}.f32
  label=anywhere rule=free forms 'T = T T' div.approx{,.ftz}.f32
  rule=ulps=8193 forms 'T = T' tanh.approx.f32
  rule=ulps=3 forms 'T = T' ex2.approx.{f16,ftz.bf16}{,x2}
  rule=abs=10 forms 'T = T' tanh.approx.f16{,x2}
  rule=abs=7 forms 'T = T' tanh.approx.bf16{,x2}
  rule=free forms 'T = T' {rcp,rsqrt}.approx.ftz.f64 rsqrt.approx.f64
}

family_convert_integer() {
  forms 'T = S' cvt.{u8,s8,u16,s16,u32,s64}.{u8,s8,s16,u32,s32,u64} \
    cvt.sat.{u8,s8,u16,s16}.{u32,s32,u64,s64} cvt.sat.{u8.s8,s8.u8,u16.s16,s16.u16,u8.s16} \
    cvt.sat.{u32.s8,u32.s32,s32.u32,u64.s32,u64.s64,s64.u64} cvt.sat.{u,s}32.{u,s}64 \
    cvt.{rn,rz,rm,rp}.{f16,bf16,f32}.{u,s}{16,32,64} cvt.{rn,rz,rm,rp}.f64.{u,s}64 \
    cvt.rn.{f16,f32,f64}.{u8,s8} cvt.rn.f64.{u,s}{16,32} cvt.rn.sat.{f16,f32,f64}.s32 \
    cvt.rn.ftz.f32.s32 cvt.{rni,rzi,rmi,rpi}.{u,s}{16,32,64}.{f16,bf16,f32,f64} \
    cvt.{rni,rzi}.{u8,s8}.{f16,f32,f64} cvt.{rmi,rpi}.{ftz,sat}.{u32,s32,s64}.f32
}

family_convert_float() {
  forms 'T = S' cvt.{rni,rzi,rmi,rpi}.{f16.f16,bf16.bf16,f32.f32,ftz.f32.f32,f64.f64} \
    cvt.rni.sat.{f16.f16,f32.f32,f64.f64} cvt{,.ftz}{,.sat}.{f32.f32,f64.f32,f32.f16} \
    cvt{,.sat}.{f16.f16,f64.f64,f64.f16} cvt{,.ftz}.f32.bf16 cvt.{f64,f16,bf16}.bf16 cvt.bf16.f16 \
    cvt.{rn,rz,rm,rp}{,.ftz}{,.sat}.{f32.f64,f16.f32} cvt.{rn,rz,rm,rp}{,.sat}.f16.f64 \
    cvt.{rn,rz,rm,rp}.{bf16.f32,ftz.bf16.f32,bf16.f64,bf16.f16,f16.bf16} \
    cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32 cvt.{rn,rz}.relu.tf32.f32 \
    cvt.{rn,rz,rna,rna.satfinite}.tf32.f32 cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f16x2 \
    cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2}
  code='neg.f32 x, a; OP d, a, x;' forms 'T = S' cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f32 \
    cvt.{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2}.f32
}

# Only the lanes in the mask run the instruction. The others give 0.
warp_forms() {
  local mask=$1 label="mask $1"
  local member="mov.u32 x, %%laneid; shr.b32 x, $mask, x; and.b32 x, x, 1; setp.ne.u32 p, x, 0;"
  member+=' setp.ne.u32 q, x, x;'
  local word="$member mov.b32 d, 0; @p" flag="$member mov.pred d, q; @p"
  code="$word OP d, a, $mask;" forms 'u32 = T' redux.sync.{{add,min,max}.{u,s}32,{and,or,xor}.b32}
  code="$word OP d, a, $mask;" forms 'u32 = agreeing' match.{any,all}.sync.b32
  code=".reg .b64 w; mov.b64 w, {7, a}; $word OP d, w, $mask;" \
    forms 'u32 = agreeing' match.{any,all}.sync.b64
  local vote='.reg .pred v; setp.ne.u32 v, a, 0;'
  code="$vote $word OP d, v, $mask;" forms 'u32 = agreeing' vote.sync.ballot.b32
  code="$vote $flag OP d, !v, $mask;" forms 'pred = agreeing' vote.sync.{all,any,uni}.pred
  label+=' in range' code="$flag OP y|d, a, b, c, $mask;" \
    forms 'pred = bytes lane segment' shfl.sync.{up,down,bfly,idx}.b32
  # Reading a lane outside the mask is undefined.
  rule=$2 code="$word OP d, a, b, c, $mask;" \
    forms 'u32 = bytes lane segment' shfl.sync.{up,down,bfly,idx}.b32
  label+=' within it' code="$word OP d, a, 1, 31, $mask;" forms 'u32 = bytes' shfl.sync.bfly.b32
  code="$word OP.sync d|q, $mask; selp.u32 d, d, 99, q;" forms 'u32 = agreeing' elect
}

family_warp() {
  warp_forms 0xffffffff exact
  warp_forms 0x0000ffff free
  warp_forms 0xc3c3f00c free
}

# The result is what memory holds afterwards.
atomic_forms() {
  local bits=$1 signature=$2 sources=b space address
  if [[ $signature == *'T T T' ]]; then sources='b, c'; fi
  for space in global shared; do
    if [[ $space == global ]]; then address='[%5]'; else address='[%6]'; fi
    local mnemonics=("${@:3}")
    code="st.$space.b$bits $address, a; OP d, $address, $sources; ld.$space.b$bits d, $address;" \
      forms "$signature" "${mnemonics[@]/#/atom.$space.}"
  done
}

family_atomic() {
  atomic_forms 16 'T = T T' add.noftz.{f16,bf16}
  atomic_forms 32 'T = T T' {add,inc,dec}.u32 {min,max}.{u,s}32 {and,or,xor,exch}.b32 add.f32 \
    add.noftz.{f16,bf16}x2
  atomic_forms 64 'T = T T' add.u64 {min,max}.{u,s}64 {and,or,xor,exch}.b64 add.f64
  atomic_forms 16 'T = T T T' cas.b16
  atomic_forms 32 'T = T T T' cas.b32
  atomic_forms 64 'T = T T T' cas.b64
}
