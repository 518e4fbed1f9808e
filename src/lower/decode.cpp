#include "lower/decode.h"

#include "base/error.h"
#include "lower/decoders.h"
#include "lower/matrix/decode_matrix.h"
#include "lower/refusals.h"
#include "lower/unroll.h"

namespace warpwise::lower {
namespace {

using ptx::Space;

constexpr uint64_t kMaxFrameBytes = uint64_t{512} << 10;

struct Row {
  std::string_view opcode;
  Decoder decoder;
};

/// Every opcode that is not here is register-to-register, and is looked up in the ALU's table.
constexpr auto kDecoders = std::to_array<Row>({
    {"activemask", decode_activemask},
    {"alloca", decode_alloca},
    {"applypriority", decode_hint},
    {"atom", decode_atomic},
    {"bar", decode_barrier},
    {"barrier", decode_barrier},
    {"bra", decode_branch},
    {"brkpt", decode_trap},
    {"brx", decode_switch},
    {"call", decode_call},
    {"cp", decode_copy},
    {"createpolicy", decode_createpolicy},
    {"cvta", decode_cvta},
    {"discard", decode_hint},
    {"elect", decode_elect},
    {"exit", decode_exit},
    {"fence", decode_fence},
    {"getctarank", decode_getctarank},
    {"griddepcontrol", decode_hint},
    {"isspacep", decode_isspacep},
    {"istypep", decode_istypep},
    {"ld", decode_load},
    {"ldmatrix", decode_tile_access},
    {"ldu", decode_load},
    {"mapa", decode_mapa},
    {"match", decode_match},
    {"mbarrier", decode_mbarrier},
    {"membar", decode_fence},
    {"mma", decode_mma},
    {"mov", decode_mov},
    {"movmatrix", decode_movmatrix},
    {"nanosleep", decode_sleep},
    {"pmevent", decode_hint},
    {"prefetch", decode_prefetch},
    {"prefetchu", decode_hint},
    {"red", decode_atomic},
    {"redux", decode_redux},
    {"ret", decode_return},
    {"setmaxnreg", decode_setmaxnreg},
    {"shfl", decode_shuffle},
    {"st", decode_store},
    {"stackrestore", decode_stackrestore},
    {"stacksave", decode_stacksave},
    {"stmatrix", decode_tile_access},
    {"suld", decode_surface},
    {"suq", decode_texture_query},
    {"sured", decode_surface_reduction},
    {"sust", decode_surface},
    {"tensormap", decode_tensormap},
    {"tex", decode_texture},
    {"tld4", decode_texture},
    {"trap", decode_trap},
    {"txq", decode_texture_query},
    {"vote", decode_vote},
    {"wgmma", decode_wgmma},
    {"wmma", decode_wmma},
});
static_assert(std::ranges::is_sorted(kDecoders, {}, &Row::opcode));

Decoder decoder_for(std::string_view opcode) {
  const auto* row = std::ranges::lower_bound(kDecoders, opcode, {}, &Row::opcode);
  if (row != kDecoders.end() && row->opcode == opcode) return row->decoder;
  return opcode.starts_with('v') ? decode_video : decode_alu;
}

bool takes_address_of(const ptx::Function& function, std::string_view name) {
  return std::ranges::any_of(function.body, [&](const ptx::Statement& statement) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    return instruction != nullptr && instruction->operands.size() == 2 &&
           instruction->operands[1].kind == ptx::Operand::Kind::kName &&
           instruction->operands[1].name == name && instruction->opcode() != "call";
  });
}

/// Walks the statements of one function.
class BodyDecoder {
 public:
  BodyDecoder(KernelContext& context, const ptx::Function& function)
      : builder_(context, function), function_(function) {
    // A kernel's frame is at the bottom of the stack, so it needs no pointer.
    if (!function.is_kernel) frame_ = builder_.routine.new_register(alu::RegisterClass::kWord);
  }

  Routine run() && {
    declare_parameters();
    declare_labels(0);
    for (position_ = 0; position_ < function_.body.size(); ++position_) {
      std::visit([&](const auto& statement) { add(statement); }, function_.body[position_]);
    }
    emit_return(builder_);
    if (KernelContext& context = builder_.context; context.options.for_checking &&
                                                   context.calls.functions().size() == 1 &&
                                                   !builder_.uses_alloca) {
      context.program.exact_local_bytes = builder_.routine.frame_bytes;
    }
    builder_.routine.frame_bytes = round_up(builder_.routine.frame_bytes, kStackAlignment);
    open_frame();
    builder_.context.program.recursive |= builder_.uses_alloca;
    return std::move(builder_.routine);
  }

 private:
  void declare_parameters() {
    // Operations that come before the first .loc count towards it.
    for (const ptx::Statement& statement : function_.body) {
      if (const auto* loc = std::get_if<ptx::Loc>(&statement)) add(*loc);
      if (builder_.origin.line != 0) break;
    }
    for (const ptx::Variable& result : function_.results) {
      builder_.returned.push_back(declare_formal(result));
    }
    uint32_t next_word = 0;
    for (size_t index = 0; index < function_.parameters.size(); ++index) {
      const ptx::Variable& parameter = function_.parameters[index];
      if (function_.is_kernel) {
        builder_.scopes.define(parameter.name,
                               {.kind = Symbol::Kind::kMemory,
                                .space = Space::kParam,
                                .address = builder_.context.program.parameters[index].offset});
        continue;
      }
      const Symbol received = declare_formal(parameter);
      next_word += receive_argument(builder_, received, next_word);
      if (parameter.space == Space::kParam && takes_address_of(function_, parameter.name)) {
        copy_to_frame(parameter, received);
      }
    }
  }

  Symbol declare_formal(const ptx::Variable& variable) {
    add(variable);
    const std::optional<Symbol> symbol = builder_.scopes.find(variable.name);
    if (!symbol || variable.range || symbol->kind == Symbol::Kind::kMemory) {
      builder_.reject(variable.position,
                      text("'{}' must be one .reg or .param variable", variable.name));
    }
    return *symbol;
  }

  void copy_to_frame(const ptx::Variable& parameter, const Symbol& words) {
    const uint32_t offset = declare_local(parameter);
    for (uint32_t index = 0; index < words.count; ++index) {
      builder_.emit(InstrFactory::local_access(OpKind::kStore, words.part(index), frame_,
                                               static_cast<int32_t>(offset + index * 4)));
    }
  }

  uint32_t declare_local(const ptx::Variable& variable) {
    uint32_t& frame_bytes = builder_.routine.frame_bytes;
    const uint64_t offset = round_up(uint64_t{frame_bytes}, std::max(variable.alignment(), 4U));
    if (offset + variable.size() > kMaxFrameBytes) {
      builder_.reject(variable.position, text("the local variables of {} take more than {} bytes",
                                              function_.name, kMaxFrameBytes));
    }
    frame_alignment_ = std::max(frame_alignment_, variable.alignment());
    frame_bytes = static_cast<uint32_t>(offset + variable.size());
    builder_.scopes.define(variable.name, {.kind = Symbol::Kind::kMemory,
                                           .space = Space::kLocal,
                                           .first = frame_,
                                           .address = offset});
    return static_cast<uint32_t>(offset);
  }

  /// Labels can be used before they appear, so a scope's are declared as it opens.
  void declare_labels(size_t first) {
    int depth = 0;
    for (size_t index = first; index < function_.body.size() && depth >= 0; ++index) {
      const ptx::Statement& statement = function_.body[index];
      if (std::holds_alternative<ptx::OpenScope>(statement)) ++depth;
      if (std::holds_alternative<ptx::CloseScope>(statement)) --depth;
      if (depth != 0) continue;
      if (const auto* label = std::get_if<ptx::Label>(&statement)) {
        const Symbol symbol{.kind = Symbol::Kind::kLabel, .address = builder_.new_block()};
        if (!builder_.scopes.define(label->name, symbol)) reject_second(*label);
      } else if (const auto* list = std::get_if<ptx::TargetList>(&statement)) {
        builder_.scopes.define(list->name, {.kind = Symbol::Kind::kTargets, .targets = list});
      } else if (const auto* prototype = std::get_if<ptx::CallPrototype>(&statement)) {
        builder_.scopes.define(prototype->name,
                               {.kind = Symbol::Kind::kPrototype, .prototype = prototype});
      }
    }
  }

  [[noreturn]] void reject_second(const ptx::Label& label) const {
    builder_.reject(label.position, text("'{}' is declared twice", label.name));
  }

  /// Claims the frame on entry and gives it back at each return, now that its size is known.
  void open_frame() {
    Routine& routine = builder_.routine;
    InstrFactory& factory = builder_.factory;
    const Value size = factory.word(routine.frame_bytes);
    const bool calls = builder_.context.calls.functions().size() > 1;
    if (!builder_.uses_alloca && !(function_.is_kernel ? calls : routine.frame_bytes > 0)) return;

    std::vector<Instr> claim = {factory.move(kStackPointer, size)};
    Value callers_top = frame_;
    if (!function_.is_kernel) {
      claim = factory.align_stack(frame_alignment_);
      if (!claim.empty()) {
        callers_top = routine.new_register(alu::RegisterClass::kWord);
        claim.insert(claim.begin(), factory.move(callers_top, kStackPointer));
      }
      claim.push_back(
          InstrFactory::make(OpKind::kAlloca, {frame_, kStackPointer}, {size, kStackPointer}));
    }
    std::vector<Instr>& entry = routine.blocks[0].code;
    for (Instr& instr : claim) instr.origin = entry.empty() ? builder_.origin : entry[0].origin;
    entry.insert(entry.begin(), claim.begin(), claim.end());
    for (Block& block : routine.blocks) {
      for (auto instr = block.code.begin(); instr != block.code.end(); ++instr) {
        if (instr->op.kind != OpKind::kReturn) continue;
        Instr release = factory.move(kStackPointer, callers_top);
        release.guard = instr->guard;
        release.op.guard_flip = instr->op.guard_flip;
        release.origin = instr->origin;
        instr = block.code.insert(instr, release) + 1;
      }
    }
  }

  void add(const ptx::Instruction& instruction) {
    builder_.begin(instruction);
    const size_t size_before = builder_.block().code.size();
    try {
      Modifiers modifiers(instruction);
      decoder_for(instruction.opcode())(builder_, modifiers);
      modifiers.require_none_left();
    } catch (const Unsupported& unsupported) {
      builder_.block().code.resize(size_before);
      emit_unsupported(builder_,
                       unsupported.what.empty() ? describe_refused(instruction) : unsupported.what);
    }
    builder_.end();
  }

  void add(const ptx::Marker& marker, const ptx::Position& position) {
    using enum ptx::Marker::Kind;
    switch (marker.kind) {
      case kJoin: return emit_convergence(builder_, OpKind::kJoin, marker, position);
      case kWait: return emit_convergence(builder_, OpKind::kWait, marker, position);
      case kCancel: return emit_convergence(builder_, OpKind::kCancel, marker, position);
      case kSteering: builder_.origin.steering = true; break;
      case kColumns:
      case kPredict:
      case kReconverge: break;
    }
  }

  void add(const ptx::Variable& variable) {
    if (const auto marker = ptx::marker_in(variable)) return add(*marker, variable.position);
    if (variable.space == Space::kReg) return builder_.scopes.declare_registers(variable);
    if (variable.space == Space::kParam) {
      declare_words(builder_, variable);
    } else if (variable.space == Space::kLocal) {
      declare_local(variable);
    } else if (variable.space == Space::kShared) {
      builder_.scopes.define(variable.name, builder_.context.locate(variable));
    } else {
      builder_.reject(variable.position,
                      text(".{} variable '{}' cannot be declared inside a function",
                           ptx::name_of(variable.space), variable.name));
    }
  }

  void add(const ptx::Label& label) {
    const std::optional<Symbol> symbol = builder_.scopes.find(label.name);
    if (!symbol || symbol->kind != Symbol::Kind::kLabel) reject_second(label);
    builder_.switch_to(static_cast<uint32_t>(symbol->address), true);
  }

  void add(const ptx::Loc& loc) {
    // Line 0 marks code that the compiler merged from several lines. The last line is its best
    // home.
    Origin origin = builder_.context.origin_of(loc);
    origin.ptx_line = builder_.origin.ptx_line;
    origin.steering = builder_.origin.steering;
    if (origin.line != 0) builder_.origin = origin;
  }

  void add(const ptx::OpenScope& /*scope*/) {
    builder_.scopes.open();
    steering_outside_.push_back(builder_.origin.steering);
    declare_labels(position_ + 1);
  }

  void add(const ptx::CloseScope& /*scope*/) {
    builder_.scopes.close();
    builder_.origin.steering = steering_outside_.back();
    steering_outside_.pop_back();
  }

  void add(const ptx::Pragma& pragma) {
    builder_.block().stays_rolled |= forbids_unrolling(pragma);
  }
  void add(const ptx::TargetList& /*list*/) {}
  void add(const ptx::CallPrototype& /*prototype*/) {}

  Builder builder_;
  const ptx::Function& function_;
  Value frame_;
  uint32_t frame_alignment_ = 1;
  size_t position_ = 0;
  std::vector<bool> steering_outside_;  // For each open scope.
};

}  // namespace

Routine decode(KernelContext& context, const ptx::Function& function) {
  return BodyDecoder(context, function).run();
}

}  // namespace warpwise::lower
