#include "passes/plan.h"

#include "passes/fingerprint.h"
#include "passes/passes.h"
#include "passes/plan_orders.h"
#include "ptx/linker.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "ptx/toolkit.h"

namespace warpwise::passes {
namespace {

using namespace testing;

constexpr std::string_view kHelper = R"(
  .visible .func helper() { .reg .b32 %r<2>; mov.u32 %r1, 7; ret; })";

constexpr std::string_view kKernel = R"(
  .global .b8 $str$1[4];
  .visible .entry k(.param .u64 k_param_0) {
    .reg .pred %p<2>; .reg .f32 %f<4>; .reg .b64 %rd<3>;
    ld.param.u64 %rd1, [k_param_0]; mov.u64 %rd2, $str$1;
  $L__BB0_1:
    ld.f32 %f1, [%rd1]; mul.f32 %f2, %f1, %f1; add.f32 %f3, %f2, 0f3F800000; st.f32 [%rd1], %f3;
    call.uni helper;
    setp.gt.f32 %p1, %f3, %f1; @%p1 bra $L__BB0_1;
    ret;
  })";

using Edits = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string edited(std::string source, Edits edits) {
  for (const auto& [from, to] : edits) {
    REQUIRE(source.find(from) != std::string::npos);
    for (size_t at = 0; (at = source.find(from, at)) != std::string::npos; at += to.size()) {
      source.replace(at, from.size(), to);
    }
  }
  return source;
}

ptx::Module module_of(std::string_view code, Edits edits = {}) {
  return ptx::parse(edited(text(".version 8.5 .target sm_90 .address_size 64 {}", code), edits),
                    "t.ptx");
}

ptx::Module whole_program(Edits edits = {}) {
  return module_of(text("{}{}", kHelper, kKernel), edits);
}

std::string print_of_kernel(const ptx::Module& module) {
  return fingerprint(module, *module.find_function("k"));
}

const Prediction kInKernel{.start = {"k", 0}, .point = {"k", 1}, .threshold = 24};
const Prediction kInHelper{.start = {"helper", 0}, .hint = "step"};

Plan plan_for(const ptx::Module& module, const std::vector<Prediction>& predictions) {
  return {{make_plan_entry(module, *module.find_function("k"), "k(float*)", predictions)}};
}

TEST_CASE("a fingerprint ignores what does not change the code") {
  const std::string original = print_of_kernel(whole_program());
  CHECK(original == "68f8dcd0af0cc02e");  // Saved plans hold these.
  CHECK(original ==
        print_of_kernel(whole_program(
            {{"BB0_1", "BB7_2"}, {"%f", "%g"}, {"$str$1", "$str$9"}, {"k_param", "x"}})));
  CHECK(original == print_of_kernel(whole_program({{"call.uni", ".loc 1 2 3\n$L__tmp0: call.uni"},
                                                   {".global", ".file 1 \"a.cu\"\n.global"}})));
  ptx::Module linked = ptx::link({module_of(".global .b8 $str$1[9];"), whole_program()});
  CHECK(original == print_of_kernel(linked));
  run_pass("fuse", linked);
  CHECK(original == print_of_kernel(linked));
}

TEST_CASE("stable names lose the hashes of paths") {
  CHECK(stable_name("_ZN36_GLOBAL__N__0a1b2c3d_4_a_cu_9f8e7d6c1kEv") == "_ZN12_GLOBAL__N_11kEv");
  CHECK(stable_name("_ZN34_INTERNAL_0a1b2c3d_4_a_cu_9f8e7d6c1fEv$module2") == "_ZN9_INTERNAL1fEv");
  CHECK(stable_name("_ZN2v236_GLOBAL__N__0a1b2c3d_4_a_cu_9f8e7d6c1kEv") ==
        "_ZN2v212_GLOBAL__N_11kEv");
  CHECK(stable_name("__nv_static_25__0a1b2c3d_4_a_cu_9f8e7d6c__Z1kv") == "_Z1kv");
  CHECK(stable_name("_INTERNAL_x") == "_INTERNAL_x");
}

TEST_CASE("a plan is refused once the kernel or what it calls has changed") {
  const Plan plan = plan_for(whole_program(), {kInKernel});
  CHECK(match_plan(plan, whole_program()).predictions == std::vector{kInKernel});
  for (const auto& edit : Edits{{"0f3F8", "0f400"},
                                {"@%p1", "@!%p1"},
                                {"%p1, %f3, %f1", "%p1, %f1, %f3"},
                                {"%r1, 7", "%r1, 8"}}) {
    check_contains(error_of([&] { match_plan(plan, whole_program({edit})); }),
                   "the code of k(float*) has changed");
  }
}

TEST_CASE("another target takes a plan if its code is the same, and else gets a warning") {
  const Plan plan = plan_for(whole_program(), {kInKernel});
  CHECK(match_plan(plan, whole_program({{"sm_90", "sm_80"}})).predictions.size() == 1);
  const PlanMatch match = match_plan(plan, whole_program({{"sm_90", "sm_80"}, {"0f3F8", "0f400"}}));
  CHECK(match.predictions.empty());
  CHECK(match.warnings.size() == 1);
}

TEST_CASE("under separate compilation each file takes its own predictions") {
  const Plan plan = plan_for(whole_program(), {kInKernel, kInHelper});
  const ptx::Module kernel_alone = module_of(text(".extern .func helper(); {}", kKernel));
  CHECK(match_plan(plan, kernel_alone).predictions == std::vector{kInKernel});
  CHECK(match_plan(plan, module_of(kHelper)).predictions == std::vector{kInHelper});
  CHECK(match_plan(plan, module_of(kHelper, {{".visible", ""}})).entries.empty());
}

TEST_CASE("a static kernel of the same name in another file is not the plan's") {
  const auto in_file = [](std::string_view name, std::string_view constant) {
    return whole_program({{".visible .entry", text(".file 1 \"{}\"\n.entry", name)},
                          {"ld.param", ".loc 1 1 1\nld.param"},
                          {"0f3F8", constant}});
  };
  const Plan plan = plan_for(in_file("/old/a.cu", "0f3F8"), {kInKernel});
  CHECK(match_plan(plan, in_file("/old/b.cu", "0f400")).entries.empty());
  check_contains(error_of([&] { match_plan(plan, in_file("/new/a.cu", "0f400")); }), "has changed");
}

TEST_CASE("a prediction that two kernels share is applied once") {
  const ptx::Module module =
      module_of(text("{}{} .entry other() {{ call.uni helper; }}", kHelper, kKernel));
  Plan plan = plan_for(module, {kInHelper});
  plan.entries.push_back(
      make_plan_entry(module, *module.find_function("other"), "other()", std::vector{kInHelper}));
  const PlanMatch match = match_plan(plan, module);
  CHECK(match.entries.size() == 2);
  CHECK(match.predictions == std::vector{kInHelper});
}

TEST_CASE("a plan of schema 1 moves no array, and is written back as it was") {
  const Plan plan = parse_plan(R"json({"schema": 1, "kind": "plan", "kernels": [{
    "name": "k(float*)", "target": "sm_90", "changes": [],
    "reconverge": [{"start": {"function": "k", "block": 0},
                    "point": {"function": "k", "block": 1}, "threshold": 24}],
    "code": [{"function": "k", "fingerprint": "0123456789abcdef"}]}]
})json",
                               "p");
  CHECK(plan.entries.at(0).reconverge == std::vector{kInKernel});
  CHECK(!plan.moves_arrays());
  check_contains(to_text(plan), "\"schema\": 1");
  CHECK(parse_plan(to_text(plan), "p") == plan);
}

TEST_CASE("a called function is checked in the file that defines it") {
  const Plan plan = plan_for(whole_program(), {kInKernel});
  CHECK(may_concern(plan, module_of(kHelper)));
  CHECK(match_plan(plan, module_of(kHelper)).predictions.empty());
  check_contains(error_of([&] {
                   match_plan(plan, module_of(kHelper, {{"7", "8"}}));
                 }),
                 "has changed");
}

TEST_CASE("a function of another file is taken to poll unless it was seen not to") {
  const ptx::Module caller = module_of(text(".extern .func helper(); {}", kKernel));
  const auto polls = [&](const Plan& plan) {
    return match_plan(plan, caller).polls_elsewhere.at("helper");
  };
  Plan plan = plan_for(whole_program(), {kInKernel});
  CHECK(!polls(plan));
  plan.entries[0].never_poll.clear();
  CHECK(polls(plan));
  CHECK(polls(
      plan_for(whole_program({{"mov.u32 %r1, 7", "ld.volatile.u32 %r1, [8]"}}), {kInKernel})));
}

TEST_CASE("a placement travels in its kernel's PTX, whatever the names") {
  Plan plan = plan_for(whole_program(), {});
  const std::vector<ArrayMove> moves = {{"arg0+8", "read_only"}, {"a::b<1, 2>", "shared"}};
  plan.entries[0].placement = moves;
  ptx::Module module = whole_program();
  write_orders(module.functions.back(), match_plan(plan, module).placements.at("k"));
  CHECK(read_orders(*ptx::parse(ptx::print(module), "t.ptx").find_function("k")) == moves);
}

TEST_CASE("a plan survives its text, and mistakes in that are named") {
  Plan plan = plan_for(whole_program(), {kInKernel, kInHelper});
  plan.entries[0].speedup = 1.5;
  plan.entries[0].placement = {{"arg0", "shared"}, {"arg1", "texture"}};
  plan.entries[0].changes = {R"(at "a\b".cu:3)"};
  const std::string json = to_text(plan);
  CHECK(parse_plan(json, "p") == plan);
  CHECK(parse_plan("\xEF\xBB\xBF" + edited(json, {{"\n", "\r\n"}}), "p") == plan);

  const auto check_error = [](const std::string& source, std::string_view message) {
    check_contains(error_of([&] { parse_plan(source, "p"); }), message);
  };
  check_error(edited(json, {{"\"threshold\": 24", "\"threshold\": 33"}}),
              "p: kernels[0].reconverge[0].threshold must be a whole number from 1 to 32");
  check_error(edited(json, {{"\"schema\": 2", "\"schema\": 3"}}), "it has schema 3");
  check_error(edited(json, {{"\"schema\": 2", "\"schema\": 1"}}), "in a plan of schema 2");
  check_error(edited(json, {{"arg1", "arg0"}}), "placement[1].array must be");
  check_error(edited(json, {{"\"reconverge\"", "\"place\""}}), "the key kernels[0].place");
  check_error(edited(json, {{"\"target\"", "\"file\""}}), "kernels[0].target is missing");
  check_error(edited(json, {{"\"target\"", "\"name\""}}), "the key name is given twice");
  check_error(json.substr(0, json.size() / 2), "not JSON: parse error at line");
  check_error(R"({"schema": 1, "kernels": []})", "it is not a plan");
  check_error(std::string(100'000, '['), "nested at most 16 deep");
  check_error(std::string(kMaxPlanBytes + 1, ' '), "at most 16 MiB");
}

}  // namespace
}  // namespace warpwise::passes
