"""Each way to reach Level Zero is traced once, or the verdict says that it is not."""

import pytest
from harness import LIBRARY, OPENER, PROGRAMS, PYTHON, SCENARIOS, is_at, new_loader

pytestmark = pytest.mark.usefixtures("each_loader")

PLUGIN = PROGRAMS / "libplugin.so"
INTERPOSER = PROGRAMS / "libinterposer.so"
ONE_OF_EACH = {name: 1 for name in ["zeContextCreate", "zeContextDestroy", "zeEventPoolCreate", "zeEventPoolDestroy",
                                    "zeEventCreate", "zeEventDestroy", "zeMemAllocDevice", "zeMemFree"]}


def calls(outcome):
    (process,) = outcome.report["processes"]
    return process["calls"]


def leaks_one_of_two_queues(outcome, times=1):
    assert (outcome.report["verdict"], outcome.summary) == ("findings", [("leak", "command_queue", times)])
    return (calls(outcome)["zeCommandQueueCreate"], calls(outcome)["zeCommandQueueDestroy"]) == (2 * times, times)


# MangoHud#2012
@pytest.mark.parametrize("order", [(INTERPOSER, LIBRARY), (LIBRARY, INTERPOSER)], ids=["in front", "behind"])
@pytest.mark.parametrize("lookup", [{}, {"INTERPOSER_OPENS_LOADER": 1}], ids=["next", "handle"])
def test_a_second_tool(lab, order, lookup):
    outcome = lab.preloaded(SCENARIOS, "clean", env={"LD_PRELOAD": "%s:%s" % order} | lookup)
    assert (outcome.is_clean(), outcome.out, calls(outcome)) == (True, "zeEventCreate\nzeEventDestroy\n", ONE_OF_EACH)


@pytest.mark.parametrize("variables", [
    {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZE_ENABLE_PARAMETER_VALIDATION": 1}, {"ZE_ENABLE_TRACING_LAYER": 1},
    {"ZE_ENABLE_LOADER_INTERCEPT": 1},
], ids=["validation", "tracing", "intercept"])
def test_the_loaders_modes(lab, variables):
    outcome = lab.run(SCENARIOS, "clean", env=variables)
    assert (outcome.is_clean(), calls(outcome)) == (True, ONE_OF_EACH)
    assert lab.run(SCENARIOS, "leak_pool_with_events", env=variables).summary == [
        ("leak", "event", 3), ("leak", "event_pool", 1)]


def test_two_drivers_where_handles_are_wrapped(lab):
    lab.env |= lab.two_drivers()
    assert calls(lab.run(SCENARIOS, "clean")) == ONE_OF_EACH
    assert lab.run(SCENARIOS, "address_reused_by_its_kind").is_clean()
    assert lab.run(SCENARIOS, "log_of_failed_build").summary == [("leak", "module_build_log", 1)]
    assert lab.run(SCENARIOS, "leak").the(kind="memory")["devices"] == [0]


@pytest.mark.parametrize("how", ["local", "global"])
@pytest.mark.parametrize("function", ["leak_in_plugin", "leak_through_table"])
@pytest.mark.unsanitized
def test_a_plugin_that_comes_and_goes_with_the_loader(lab, how, function):
    assert leaks_one_of_two_queues(lab.run(OPENER, "opens_calls_and_closes", how, PLUGIN, function, 3), times=3)


def test_the_loader_closed_and_reopened(lab):
    outcome = lab.run(OPENER, "reopens_the_loader", "libz.so.1", "libdw.so.1", "libfmt.so.9")
    assert (outcome.summary, calls(outcome)["zeContextCreate"]) == ([("leak", "context", 3)], 6)


def test_dlvsym(lab):
    outcome = lab.run(OPENER, "looks_up_by_version")
    assert (outcome.out, outcome.summary) == (lab.plain(OPENER, "looks_up_by_version").out, [("leak", "context", 1)])


# julia#46298
@pytest.mark.unsanitized
def test_deepbind_is_traced_through_the_loaders_tables(lab):
    outcome = lab.run(OPENER, "opens_the_loader_first", "deepbind", PLUGIN, "leak_in_plugin")
    assert leaks_one_of_two_queues(outcome)
    assert is_at(outcome.findings[0]["stack"], "in_plugin")


@pytest.mark.parametrize("how", ["deepbind", "local"])
@pytest.mark.unsanitized
def test_the_tracing_layer_enabled_at_run_time(lab, how):
    outcome = lab.run(OPENER, "enables_the_tracing_layer_first", how, PLUGIN, "leak_in_plugin", env=new_loader())
    assert leaks_one_of_two_queues(outcome)
    assert is_at(outcome.findings[0]["stack"], "in_plugin")


@pytest.mark.parametrize("how", ["deepbind", "local"])
@pytest.mark.unsanitized
def test_the_tracing_layer_switched_between_calls(lab, how):
    outcome = lab.run(OPENER, "switches_the_tracing_layer", how, PLUGIN, "leak_in_plugin", env=new_loader())
    assert leaks_one_of_two_queues(outcome, times=3)


def test_an_object_is_one_under_the_loaders_value_and_the_drivers(lab):
    lab.env |= lab.two_drivers()
    outcome = lab.run(SCENARIOS, "translated_handle", "released")
    assert (outcome.out, outcome.summary) == ("wrapped\n", [("wrong-release", "event", 1)])
    assert is_at(outcome.findings[0]["created_stack"], "translated")
    assert lab.run(SCENARIOS, "translated_handle").summary == [("leak", "event", 1)]


@pytest.mark.parametrize("mode", ["two drivers", "intercept", "handles with tables"])
def test_a_function_that_the_driver_lacks_releases_nothing(lab, mode):
    lab.env |= {"ZE_ENABLE_LOADER_INTERCEPT": 1} if mode == "intercept" else lab.two_drivers()
    lab.env |= {"ZESIM_LACKS": "zeMemFreeExt", "ZESIM_DDI_HANDLES": int(mode == "handles with tables")}
    outcome = lab.run(SCENARIOS, "free_ext_lacking")
    assert (outcome.out, outcome.summary) == ("0x78000001\n", [("leak", "memory", 1)])
    assert is_at(outcome.the(bytes=64 << 20)["stack"], "lacking")
    assert lab.run(SCENARIOS, "free_ext_lacking", "fall back").is_clean()


def test_falling_back_to_another_function_during_exit_is_no_error(lab):
    source = "void (*last)(void); __attribute__((destructor)) static void end(void) { if (last) last(); }"
    variables = {"ZESIM_LACKS": "zeMemFreeExt", "LD_PRELOAD": lab.library("late", source, "-lze_loader")}
    outcome = lab.run(SCENARIOS, "free_ext_lacking_during_exit", "fall back", env=variables | lab.two_drivers())
    assert (outcome.out, outcome.is_clean()) == ("0x78000001\n", True)


@pytest.mark.unsanitized
def test_deepbind_that_brings_the_loader_in_is_incomplete_until_the_advice_is_taken(lab):
    command = OPENER, "opens_calls_and_closes", "deepbind", PLUGIN, "leak_in_plugin"
    outcome = lab.run(*command, exact=False)
    assert (outcome.status, outcome.report["verdict"]) == (24, "incomplete")
    assert str(PLUGIN) in outcome.report["gaps"][0]
    assert lab.preloaded(*command, env={"ZELEAK_ERROR_EXITCODE": 9}, exact=False).status == 24
    assert leaks_one_of_two_queues(lab.run(*command, env={"LD_PRELOAD": "libze_loader.so.1"}))


@pytest.mark.unsanitized
def test_another_namespace_is_incomplete(lab):
    outcome = lab.run(OPENER, "opens_calls_and_closes", "namespace", PLUGIN, "leak_in_plugin", exact=False)
    assert (outcome.status, "dlmopen" in outcome.report["gaps"][0]) == (24, True)


# MangoHud#1701 and THAPI#353
@pytest.mark.parametrize("scenario", [["asks_the_linker"], ["keeps_a_pending_error", PLUGIN]], ids=["dlsym", "dlerror"])
def test_the_linker_answers_as_untraced(lab, scenario):
    untraced, traced = lab.plain(OPENER, *scenario), lab.plain(OPENER, *scenario, env={"LD_PRELOAD": LIBRARY})
    assert (traced.status, traced.out) == (0, untraced.out)
    assert "puts: found, no error" in traced.out or traced.out == "still pending\n"


@pytest.mark.parametrize("scope, expected", [("RTLD_LOCAL", "1 2 1\n"), ("RTLD_GLOBAL", "1 1 1\n")])
@pytest.mark.unsanitized
def test_plugins_with_definitions_of_their_own_reach_the_same_as_untraced(lab, scope, expected):
    plugins = [lab.library(f"plugin{n}", "int zeFenceDestroy(void*); int ask() { return zeFenceDestroy(0); }",
                           lab.library(f"own{n}", f"int zeFenceDestroy(void* fence) {{ return {n}; }}"))
               for n in [1, 2]]
    command = PYTHON, "-c", f"""
import ctypes, sys
one, two = (ctypes.CDLL(path, ctypes.{scope}) for path in sys.argv[1:])
print(one.ask(), two.ask(), one.ask())
""", *plugins
    assert lab.plain(*command, env={"LD_PRELOAD": LIBRARY}).out == lab.plain(*command).out == expected


@pytest.mark.unsanitized
def test_a_weak_reference_with_no_loader_gets_an_error(lab):
    plugin = lab.library("weak", "__attribute__((weak)) int zeInit(int); int ask() { return zeInit(0); }")
    outcome = lab.run(PYTHON, "-c", f"import ctypes; print(hex(ctypes.CDLL('{plugin}').ask()))")
    assert (outcome.out, outcome.report["verdict"]) == ("0x78000001\n", "idle")


def test_opening_and_closing_while_threads_call(lab):
    outcome = lab.run(OPENER, "opens_while_threads_call", PLUGIN, PROGRAMS / "libother_plugin.so")
    assert (outcome.is_clean(), calls(outcome)["zeCommandQueueCreate"] > 300) == (True, True)
