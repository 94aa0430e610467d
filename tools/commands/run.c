/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "commands/run.h"

#include "hosts/muster.h"
#include "scenario/player.h"
#include "scenario/steps.h"

#define SECONDS_FOR_KERNEL_LOG 30

/* One node's part. */
typedef struct Runner {
    struct Run *run;
    Node *node;
    Prefixer output;
    Prefixer errors;
    Job job;
    bool done;
    Case *result; /* NULL if it has no commands */
    GError *error;
} Runner;

typedef struct Run {
    Session *session;
    GPtrArray *runners;
    GPtrArray *step_results;
    double timeout;
    gint64 deadline;
    bool strict;
    bool has_commands;
    bool over;
} Run;

/* A firmware's console has its results; a kernel's has only remarks. */
static void echo_log(void *opaque, bool from_console, const GString *line)
{
    Runner *runner = opaque;
    bool is_result = from_console && !runner->node->machine->is_linux;

    prefixer_line(is_result ? &runner->output : &runner->errors, line);
}

static bool run_command(Runner *runner, const char *command, GError **error)
{
    g_autofree char *shown = abridge(command);
    g_autofree char *limit =
        quantity_format(QUANTITY_TIMEOUT, runner->run->timeout);
    g_autoptr(GError) problem = NULL;
    const char *name = runner->node->name;
    Job *job = &runner->job;
    bool ran;

    *job = (Job){
        .words = WORDS(command),
        .deadline = runner->run->deadline,
        .session = runner->run->session,
        .output = prefixer_write,
        .output_opaque = &runner->output,
        .errors = prefixer_write,
        .errors_opaque = &runner->errors,
    };
    ran = node_run(runner->node, job, &problem);
    prefixer_flush(&runner->output);
    prefixer_flush(&runner->errors);
    if (job->timed_out) {
        return fail(error, "node %s: `%s` timed out after %s", name, shown,
                    limit);
    }
    if (!ran) {
        return fail(error, "%s, during `%s`", problem->message, shown);
    }
    return !job->status || fail(error, "node %s: `%s` failed with status %d",
                                name, shown, job->status);
}

/* With no commands to go by, such a firmware's power-off is the result. */
static void await_power_off(Runner *runner)
{
    const Run *run = runner->run;
    g_autofree char *limit = quantity_format(QUANTITY_TIMEOUT, run->timeout);

    if (!WAIT_UNTIL(!runner->node->process.pid || run->over, run->deadline)) {
        fail(&runner->error, "node %s: timed out: still running after %s",
             runner->node->name, limit);
    }
}

static void runner_main(void *opaque)
{
    Runner *runner = opaque;
    const Machine *machine = runner->node->machine;
    gint64 start = g_get_monotonic_time();

    if (!machine->has_monitor && !machine->holds_switches &&
        !runner->run->has_commands) {
        await_power_off(runner);
    }
    FOREACH(char, command, machine->commands) {
        if (runner->run->over ||
            !run_command(runner, command, &runner->error)) {
            break;
        }
    }
    if (runner->result && !runner->run->over) {
        case_settle(runner->result, start, runner->error);
    }
    runner->done = true;
}

static bool check_health(const Runner *runner, GError **error)
{
    const Node *node = runner->node;
    const Log *log = &node->log;

    if (log->kernel_reports.count) {
        return fail(error, "node %s: the kernel reported: %s", node->name,
                    log->kernel_reports.first);
    }
    if (runner->run->strict && log->guest_errors.count) {
        return fail(error, "node %s: --strict: %s", node->name,
                    log->guest_errors.first);
    }
    return node_check_alive(node, error);
}

/* A sick node is the likelier cause than a command that failed beside it. */
static Runner *find_failure(const Run *run, GError **error)
{
    FOREACH(Runner, runner, run->runners) {
        if (!check_health(runner, error)) {
            return runner;
        }
    }
    FOREACH(Runner, runner, run->runners) {
        if (runner->error) {
            fail(error, "%s", runner->error->message);
            return runner;
        }
    }
    return NULL;
}

static bool all_done(const Run *run)
{
    FOREACH(Runner, runner, run->runners) {
        if (!runner->done) {
            return false;
        }
    }
    return true;
}

/* Kernel arguments or dmesg -n can keep a warning off the console. */
static void find_hidden_reports(Session *session, Node *node)
{
    /* 128 is the taint of an oops, and 512 that of a warning. */
    static const char script[] = "taint=$(cat /proc/sys/kernel/tainted); "
                                 "[ $((taint & (128 | 512))) = 0 ] || dmesg";
    Job job = {
        .words = WORDS(script),
        .deadline = deadline_in(SECONDS_FOR_KERNEL_LOG),
        .session = session,
        .output = log_console,
        .output_opaque = &node->log,
    };

    node_drain(node);
    if (node->machine->is_linux && node_state(node) == NODE_RUNNING &&
        !node->log.kernel_reports.count) {
        node_run(node, &job, NULL);
    }
}

static void stop_runners(Run *run)
{
    run->over = true;
    FOREACH(Runner, runner, run->runners) {
        runner->job.lost = "the run is over";
    }
    task_wake_all();
    WAIT_UNTIL(all_done(run), FOREVER);
}

static bool check_run(void *run, GError **error)
{
    return !find_failure(run, error);
}

static bool has_failure(void *run)
{
    return find_failure(run, NULL);
}

/* Until every host has come so far, one of them may still need our nodes. */
static bool await_hosts(Cluster *cluster, Run *run, Phase phase, GError **error)
{
    Muster muster = { cluster, run->session, run->deadline, has_failure, run };

    return !all_done(run) || has_failure(run) ||
           muster_at(&muster, phase, error);
}

static bool run_steps(Cluster *cluster, Run *run, GError **error)
{
    Stage stage = { cluster, run->session, run->deadline, check_run, run };

    if (!takes_the_steps(cluster) || !all_done(run) || has_failure(run) ||
        play_steps(&stage, (Case *const *)run->step_results->pdata, error)) {
        return true;
    }
    FOREACH(Node, node, cluster->own_nodes) {
        await_report(run->session, node);
    }
    return false;
}

static bool run_commands(Cluster *cluster, Run *run, GError **error)
{
    Runner *culprit = NULL;
    bool wanted;

    run->deadline = deadline_in(run->timeout);
    FOREACH(Runner, runner, run->runners) {
        task_start(runner_main, runner);
    }
    WAIT_UNTIL(all_done(run) || find_failure(run, NULL) ||
                   !check_wanted(cluster, run->session, NULL),
               FOREVER);
    if (!await_hosts(cluster, run, PHASE_COMMANDS, error) ||
        !run_steps(cluster, run, error) ||
        !await_hosts(cluster, run, PHASE_STEPS, error)) {
        return false;
    }
    FOREACH(Node, node, cluster->own_nodes) {
        if (!find_failure(run, NULL)) {
            find_hidden_reports(run->session, node);
        }
        node_drain(node);
    }
    wanted = check_wanted(cluster, run->session, error) &&
             await_hosts(cluster, run, PHASE_PASSED, error);
    if (wanted) {
        culprit = find_failure(run, error);
    }
    if (culprit) {
        await_report(run->session, culprit->node);
    }
    stop_runners(run);
    return wanted && !culprit;
}

static void runner_free(void *opaque)
{
    Runner *runner = opaque;

    log_flush(&runner->node->log);
    runner->node->log.echo = NULL;
    prefixer_clear(&runner->output);
    prefixer_clear(&runner->errors);
    g_clear_error(&runner->error);
    g_free(runner);
}

static void add_runner(Run *run, Node *node, Results *results)
{
    g_autofree char *name = g_strconcat("the commands of ", node->name, NULL);
    Runner *runner = g_new0(Runner, 1);

    runner->run = run;
    runner->node = node;
    runner->output = prefixer_new(run->session, session_output, node->name);
    runner->errors = prefixer_new(run->session, session_errors, node->name);
    node->log.echo = echo_log;
    node->log.opaque = runner;
    if (node->machine->commands->len) {
        runner->result = results_add(results, name, node->machine->line);
    }
    g_ptr_array_add(run->runners, runner);
}

bool run_cluster(const Startup *startup, Results *results, GError **error)
{
    const Topology *topology = startup->cluster->topology;
    g_autoptr(GPtrArray) runners = g_ptr_array_new_with_free_func(runner_free);
    g_autoptr(GPtrArray) step_results = g_ptr_array_new();
    Run run = {
        .session = startup->session,
        .runners = runners,
        .step_results = step_results,
        .timeout = topology->timeout,
        .strict = request_option(startup->session->request, "strict"),
        .has_commands = topology->steps->len,
    };
    gint64 start = g_get_monotonic_time();
    Case *health;

    FOREACH(Node, node, startup->nodes) {
        add_runner(&run, node, results);
    }
    FOREACH(Machine, machine, topology->machines) {
        run.has_commands |= machine->commands->len > 0;
    }
    FOREACH(Step, step, topology->steps) {
        if (takes_the_steps(startup->cluster)) {
            g_ptr_array_add(step_results,
                            results_add(results, step->title, step->line));
        }
    }
    health = results_add(results, "no node is in trouble", 0);
    if (!startup_release(startup, error) || !startup_await(startup, error)) {
        return false;
    }
    case_settle(results->cases->pdata[0], start, NULL);
    if (!run_commands(startup->cluster, &run, error)) {
        return false;
    }
    case_settle(health, g_get_monotonic_time(), NULL);
    return true;
}
