#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ptx/type.h"

namespace warpwise::ptx {

/// A place in the PTX text, from 1.
struct Position {
  uint32_t line = 0;
  uint32_t column = 0;
};

/// A place in the user's source. `file` is a key of Module::files; line 0 means unknown.
struct SourceLocation {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;

  auto operator<=>(const SourceLocation&) const = default;
};

/// Constant expressions are already folded.
struct Operand {
  enum class Kind : uint8_t {
    kName,     // %r1, %tid.x, !%p1, table+8, a label or a function: `name`, `negated`, `value`
    kInteger,  // `value`
    kFloat32,  // 0f3F800000: the bits in `value`
    kFloat64,  // 0d3FF0000000000000 or 1.0: the bits in `value`
    kAddress,  // [%rd1+8], [table], [64]: `name` (or none), `value`; [tex, {x, y}]: `elements` too
    kVector,   // {a, b}: `elements`
    kList,     // (a, b) in a call: `elements`
    kPair,     // p|q: `elements`
    kSink,     // _
  };

  Kind kind = Kind::kSink;
  bool negated = false;
  std::string name;
  uint64_t value = 0;
  std::vector<Operand> elements;
  bool minus = false;       // -%r1, which only vmad allows.
  bool has_offset = false;  // Even "+0", for which ptxas -O0 emits an addition.
};

struct Instruction {
  std::string mnemonic;          // Whole, as in "ld.global.nc.v2.f32".
  std::optional<Operand> guard;  // @%p1 or @!%p1
  std::vector<Operand> operands;
  Position position;

  /// "ld" for "ld.global.f32".
  std::string_view opcode() const;
  /// {"global", "f32"} for "ld.global.f32". A modifier may contain "::".
  std::vector<std::string_view> modifiers() const;
  bool has(std::string_view modifier) const;
  bool is_any_of(std::initializer_list<std::string_view> opcodes) const;
};

enum class Linkage : uint8_t { kInternal, kVisible, kExtern, kWeak, kCommon };

/// Without the dot: "visible". Internal linkage has no name.
std::string_view name_of(Linkage linkage);
std::optional<Linkage> linkage_named(std::string_view name);

/// An address inside an initialiser, known only once the module is loaded.
struct Relocation {
  uint64_t offset = 0;  // Into Initializer::bytes.
  uint8_t size = 8;
  uint8_t shift = 0;  // The bytes written are those of (address + addend) >> shift.
  bool generic = false;
  std::string symbol;
  int64_t addend = 0;
};

/// Flat and little-endian, because tables run to megabytes. Bytes past the end are zero.
struct Initializer {
  std::vector<uint8_t> bytes;
  std::vector<Relocation> relocations;
};

/// A variable in any state space: registers and parameters too.
struct Variable {
  std::string name;
  Space space = Space::kReg;
  Type type = Type::kB32;
  Linkage linkage = Linkage::kInternal;
  uint32_t vector_width = 1;
  uint32_t declared_alignment = 0;
  std::optional<uint32_t> range;     // %r<9> declares %r0 to %r8.
  std::vector<uint64_t> dimensions;  // 0 for [] with no initialiser to size it.
  bool managed = false;
  std::string attributes;  // The rest, such as ".ptr .global .align 8", kept for printing.
  std::optional<Initializer> initializer;
  Position position;
  std::string properties;       // Of a texture, sampler or surface: "width = 64, height = 8".
  size_t functions_before = 0;  // Places a module's variable among Module::functions.

  /// Of one element of an array, with all the components of a vector.
  uint64_t element_size() const;
  uint64_t size() const;
  uint32_t alignment() const;
};

struct Label {
  std::string name;
  Position position;
};

/// A .loc directive. It holds for the instructions that follow it.
struct Loc {
  SourceLocation location;
  std::optional<SourceLocation> inlined_at;
  std::string function_name;
};

struct Pragma {
  std::vector<std::string> strings;
};

/// `name: .branchtargets a, b;` or `name: .calltargets f, g;`
struct TargetList {
  std::string name;
  bool calls = false;
  std::vector<std::string> targets;
};

/// `name: .callprototype (results) _ (parameters);`
struct CallPrototype {
  std::string name;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::string attributes;
};

/// Braces in a body. Registers, variables and labels declared between them are local to them.
struct OpenScope {};
struct CloseScope {};

using Statement = std::variant<Instruction, Variable, Label, Loc, Pragma, TargetList, CallPrototype,
                               OpenScope, CloseScope>;

/// `.maxntid 256, 1, 1` is {"maxntid", {256, 1, 1}}.
struct FunctionDirective {
  std::string name;
  std::vector<uint64_t> values;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool has_body = false;
  Linkage linkage = Linkage::kInternal;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::vector<FunctionDirective> directives;
  std::vector<Statement> body;
  Position position;
  std::vector<Pragma> pragmas;  // Between the parameters and the body.
  std::string attributes;       // ".attribute(.unified(1, 2))"

  const FunctionDirective* directive(std::string_view directive_name) const;
};

/// Debug data. Nothing here interprets it, so it stays text.
struct Section {
  std::string name;  // ".debug_info"
  std::string text;  // What is between the braces.
};

/// The optional end of a .file directive.
struct FileStamp {
  uint64_t time = 0;
  uint64_t size = 0;
};

struct Module {
  std::string origin;  // Names the text in messages: a path, or the binary that held it.
  uint32_t version_major = 0;
  uint32_t version_minor = 0;
  std::vector<std::string> targets;  // {"sm_90a", "debug"}
  uint32_t address_size = 64;
  std::map<uint32_t, std::string> files;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::string, std::string> aliases;  // .alias name, function
  std::map<uint32_t, FileStamp> file_stamps;
  std::vector<Pragma> pragmas;
  std::vector<Section> sections;

  /// Compiled with -G, so that ptxas would not optimise it.
  bool is_debug() const;
  /// Follows aliases, and prefers a definition to a declaration.
  const Function* find_function(std::string_view name) const;
  const Variable* find_variable(std::string_view name) const;
};

}  // namespace warpwise::ptx
