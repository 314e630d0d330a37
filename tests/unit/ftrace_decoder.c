/* The page walker and the decoder, on records made up here in a layout that no kernel has. */
#include "tests/unit/unit.h"

#include <linux/btf.h>
#include <sched.h>
#include <stdio.h>

#include "util/base/macros.h"
#include "util/ftrace/decode/decoder.h"
#include "util/sinks/sinks.h"

#define COMMON(name, id)                                                                  \
	"name: " name "\nID: " id "\nformat:\n" FIELD("unsigned short common_type", 0, 2) \
		FIELD("unsigned char common_flags", 2, 1)                                 \
			FIELD("unsigned char common_preempt_count", 3, 1)                 \
				FIELD("int common_pid", 4, 4) "\n"
#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define PRINTING "\nprint fmt: \"%s\", unknown_helper(REC)\n"

/* clang-format off */
static const struct {
	enum record_kind kind;
	const char *text;
} formats[] = {
	{ RECORD_ENTRY, COMMON("entry", "301") FIELD("unsigned long func", 8, 8)
		FIELD("unsigned long depth", 16, 8) FIELD("unsigned long args[]", 24, 0) PRINTING },
	{ RECORD_EXIT, COMMON("exit", "302") FIELD("unsigned long func", 8, 8)
		FIELD("unsigned long depth", 16, 8) FIELD("unsigned long calltime", 24, 8)
		FIELD("unsigned long rettime", 32, 8) FIELD("unsigned long retval", 40, 8)
		FIELD("unsigned long overrun", 48, 8) PRINTING },
	{ RECORD_NEW_TASK, COMMON("new", "303") FIELD("long pid", 8, 8)
		FIELD("unsigned long clone_flags", 16, 8) FIELD("char comm[16]", 24, 16) PRINTING },
	{ RECORD_FREE_TASK, COMMON("free", "304") FIELD("long pid", 8, 8) PRINTING },
	{ RECORD_WAKING, COMMON("waking", "305") FIELD("long pid", 8, 8) PRINTING },
	{ RECORD_SWITCH, COMMON("switch", "306") FIELD("long prev_pid", 8, 8)
		FIELD("long prev_state", 16, 8) FIELD("long next_pid", 24, 8) PRINTING },
};
/* clang-format on */

struct record {
	uint16_t type;
	uint8_t flags, preempt_count;
	uint32_t tid;
	uint64_t words[6];
};

/* Functions are a, b, c and so on. Their records point a little past their start. */
#define FUNCTIONS 4
#define ADDRESS(letter) (0x1000U * ((letter) - 'a' + 1))
#define OWN_TID 99
#define READER_TID 101
#define TASKS 5

static struct fixture {
	struct tasks tasks;
	struct ftrace_config config;
	struct ftrace_layout layout;
	struct probe_set all, roots, pruned;
	struct prototypes prototypes;
	struct sink sink;
	struct decoder *decoder;
	uint64_t now;
	uint32_t cpu;
	char log[512];
	uint64_t last_duration_ns;
	struct call_event last_wait;
	uint64_t counts[EVENT_LOSS + 1];
	uint64_t (*true_duration)(uint32_t tid, uint64_t start_ns);
} f;

/* Checks that calls nest, with the depth as the task's sink_data, and logs them. */
static int take_event(struct sink *sink, const struct event *event)
{
	static const char *const marks[] = { "+", "-", "?", "!" };
	size_t used = strlen(f.log);
	uintptr_t depth;

	(void)sink;
	f.counts[event->type]++;
	if (event->type == EVENT_OFF_CPU)
		f.last_wait = event->call;
	if (event->type > EVENT_UNFINISHED)
		return 0;
	depth = (uintptr_t)event->task->sink_data;
	assert_int_equal(event->call.depth, event->type == EVENT_ENTER ? depth++ : --depth);
	event->task->sink_data = (void *)depth;
	f.last_duration_ns = event->call.duration_ns;
	if (event->type == EVENT_RETURN && f.true_duration)
		assert_int_equal(event->call.duration_ns,
				 f.true_duration(event->task->tid, event->call.start_ns));
	snprintf(f.log + used, sizeof(f.log) - used, "%u%s%s%s ", event->task->tid,
		 marks[event->type], event->call.function->name, event->call.arguments ?: "");
	return 0;
}

static void add_function(struct probe_set *set, char letter)
{
	char name[] = { letter, 0 };
	struct probe *probe = probe_set_add(set, PROBE_KERNEL, name);

	*vec_add(&probe->kernel_sites) =
		(struct kernel_site){ ADDRESS(letter), 0x100, strdup(name) };
}

static void reset(void)
{
	static const struct sink_ops ops = { .event = take_event };

	decoder_destroy(f.decoder);
	prototypes_clear(&f.prototypes);
	probe_set_clear(&f.all);
	probe_set_clear(&f.roots);
	probe_set_clear(&f.pruned);
	f = (struct fixture){ .sink.ops = &ops, .now = 1000 };
	f.config = (struct ftrace_config){
		.tasks = &f.tasks, .trace = &f.all, .graph = &f.roots, .nograph = &f.pruned
	};
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		assert_int_equal(layout_parse(&f.layout, formats[i].kind, formats[i].text), 0);
	for (int i = 0; i < FUNCTIONS; i++)
		add_function(&f.all, 'a' + i);
}

static void begin(struct sink *sink)
{
	static pid_t reader = READER_TID;
	static const struct own_tids own = { OWN_TID, { &reader, 1, 1 } };
	const struct decoder_config config = { .ftrace = &f.config,
					       .layout = &f.layout,
					       .sink = sink,
					       .own = &own,
					       .prototypes = &f.prototypes };

	assert_int_equal(decoder_create(&config, &f.decoder), 0);
	decoder_start(f.decoder, f.now);
}

static void feed(struct record record, uint32_t size)
{
	struct page_cursor at = { .record = (char *)&record, .size = size, .time_ns = f.now += 10 };

	assert_int_equal(decoder_reader.records(f.decoder, f.cpu, &at, UINT64_MAX), 0);
}

/* Returns the call's time, which the kernel takes just before it writes the entry. */
static uint64_t enter(uint32_t tid, char function, int depth)
{
	feed((struct record){ 301, .tid = tid, { ADDRESS(function) + 4, depth, 7, 255 } }, 40);
	return f.now - 1;
}

static void leave(uint32_t tid, char function, int depth, uint64_t called)
{
	feed((struct record){ 302,
			      .tid = tid,
			      { ADDRESS(function) + 4, depth, called, f.now + 9 } },
	     56);
}

static void call(uint32_t tid, char function, int depth)
{
	leave(tid, function, depth, enter(tid, function, depth));
}

static void start_task(uint32_t parent, uint32_t child, uint64_t flags)
{
	feed((struct record){ 303, .tid = parent, { child, flags } }, 40);
}

static void free_task(uint32_t tid)
{
	feed((struct record){ 304, .tid = 0, { tid } }, 16);
}

static void lose(uint64_t ns)
{
	assert_int_equal(decoder_reader.loss(f.decoder, f.cpu, f.now, f.now + ns, 0), 0);
}

static void expect(const char *log)
{
	assert_int_equal(decoder_finish(f.decoder, f.now), 0);
	assert_string_equal(f.log, log);
}

TEST(an_interrupt_just_before_an_exit_misses_nothing)
{
	uint64_t called;

	reset();
	begin(&f.sink);
	called = enter(1, 'a', 0);
	call(1, 'b', 0);
	call(1, 'a', 0);
	leave(1, 'a', 0, called);
	expect("1+a 1+b 1-b 1+a 1-a 1-a ");
}

TEST(a_call_belongs_to_the_cpu_where_it_began)
{
	uint64_t outer, inner;

	reset();
	f.tasks.has_cpus = true;
	cpuset_add(&f.tasks.cpus, 0);
	begin(&f.sink);
	outer = enter(1, 'a', 0);
	f.cpu = 1;
	inner = enter(1, 'b', 1);
	f.cpu = 0;
	call(1, 'c', 2);
	leave(1, 'b', 1, inner);
	f.cpu = 1;
	leave(1, 'a', 0, outer);
	expect("1+a 1+c 1-c 1-a ");
}

TEST(idle_tasks_are_apart_and_ptool_is_left_out)
{
	uint64_t first;

	reset();
	begin(&f.sink);
	first = enter(0, 'a', 0);
	f.cpu = 1;
	enter(0, 'a', 0);
	call(OWN_TID, 'b', 0);
	f.cpu = 0;
	leave(0, 'a', 0, first);
	leave(5, 'c', 0, 1); /* an earlier tracer's */
	expect("0+a 0+a 0-a 0!a ");
	assert_int_equal(f.counts[EVENT_TASK_END], 2);
}

TEST(roots_pruning_and_depth)
{
	reset();
	add_function(&f.roots, 'a');
	add_function(&f.pruned, 'b');
	f.config.max_depth = 2;
	begin(&f.sink);
	call(1, 'c', 0);
	enter(1, 'a', 3);
	enter(1, 'b', 4);
	call(1, 'a', 5);
	leave(1, 'b', 4, f.now - 21);
	enter(1, 'c', 4);
	call(1, 'd', 5);
	expect("1+a 1+c 1!c 1!a ");
}

/* Offsets into the strings of the made-up BTF below. */
#define STRINGS "\0a\0b\0c\0x\0y\0z\0ON"
enum {
	NAME_A = 1,
	NAME_B = 3,
	NAME_C = 5,
	NAME_X = 7,
	NAME_Y = 9,
	NAME_Z = 11,
	NAME_ON = 13
};
#define KIND(kind, members) (BTF_KIND_##kind << 24 | (members))

static void add_made_up_btf(struct prototypes *prototypes)
{
	/* clang-format off */
	static const uint32_t types[] = {
		/* 1 */ 0, KIND(INT, 0), 4, BTF_INT_SIGNED << 24 | 32,
		/* 2 */ 0, KIND(CONST, 0), 1,
		/* 3 */ 0, KIND(PTR, 0), 1,
		/* 4 */ 0, KIND(ENUM, 1), 4, NAME_ON, 7,
		/* 5 */ 0, KIND(STRUCT, 0), 16,
		/* 6 */ 0, KIND(FUNC_PROTO, 3), 0, NAME_X, 2, NAME_Y, 3, NAME_Z, 1,
		/* 7 */ 0, KIND(FUNC_PROTO, 2), 0, NAME_X, 4, NAME_Y, 5,
		/* 8 */ 0, KIND(FUNC_PROTO, 1), 0, NAME_Z, 5,
		NAME_C, KIND(FUNC, 0), 8,
		NAME_A, KIND(FUNC, 0), 6,
		NAME_B, KIND(FUNC, 0), 7,
	};
	/* clang-format on */
	const struct btf_header header = { .magic = BTF_MAGIC,
					   .hdr_len = sizeof(header),
					   .type_len = sizeof(types),
					   .str_off = sizeof(types),
					   .str_len = sizeof(STRINGS) };
	size_t size = sizeof(header) + sizeof(types) + sizeof(STRINGS);
	char *data = malloc(size);

	memcpy(mempcpy(mempcpy(data, &header, sizeof(header)), types, sizeof(types)), STRINGS,
	       sizeof(STRINGS));
	assert_int_equal(prototypes_add(prototypes, "vmlinux", data, size), 0);
}

/* Each record holds two registers, 7 and 255. BTF does not describe d. */
TEST(arguments_are_named_and_printed_by_their_types)
{
	reset();
	f.config.args = true;
	add_made_up_btf(&f.prototypes);
	begin(&f.sink);
	for (const char *function = "abcd"; *function; function++)
		call(1, *function, 0);
	expect("1+ax=7, y=0xff, ... 1-a 1+bx=7 [ON], y=(STRUCT)[0xff:...] 1-b "
	       "1+cz=(STRUCT)[0x7:0xff] 1-c 1+d 1-d ");
}

TEST(threads_are_followed_and_children_are_not)
{
	reset();
	f.tasks = (struct tasks){ .scope = TASKS_COMMAND, .no_inherit = true };
	begin(&f.sink);
	decoder_follow(f.decoder, 1, FOLLOW_FAMILY);
	start_task(1, 2, CLONE_THREAD);
	start_task(1, 3, 0);
	start_task(3, 4, CLONE_THREAD);
	for (uint32_t tid = 0; tid <= 5; tid++)
		enter(tid, 'a', 0);
	start_task(5, 2, 0); /* a stranger gets the id */
	call(2, 'b', 0);
	expect("1+a 2+a 2!a 1!a ");
}

TEST(a_listed_thread_is_followed_though_its_parent_was_not_listed)
{
	reset();
	f.tasks.scope = TASKS_LISTED;
	begin(&f.sink);
	assert_int_equal(decoder_follow(f.decoder, 2, FOLLOW_FAMILY), 0);
	decoder_listed(f.decoder, f.now + 15);
	start_task(1, 2, CLONE_THREAD);
	start_task(2, 3, CLONE_THREAD);
	call(3, 'a', 0);
	start_task(1, 2, 0); /* now the id goes to a stranger */
	call(2, 'b', 0);
	expect("3+a 3-a ");
}

TEST(exec_in_a_thread_changes_its_id)
{
	uint64_t exec;

	reset();
	begin(&f.sink);
	exec = enter(2, 'a', 0);
	enter(1, 'b', 0);
	free_task(2);
	decoder_sweep(f.decoder, f.now);
	leave(1, 'a', 0, exec);
	decoder_sweep(f.decoder, f.now + 2000000000);
	call(1, 'c', 0);
	expect("2+a 1+b 1-a 2!b 1+c 1-c ");
}

TEST(a_leader_that_dies_of_an_exec_misses_nothing)
{
	struct kernel_site *last;
	uint64_t exec;

	reset();
	last = f.all.probes.items['d' - 'a'].kernel_sites.items;
	free(last->symbol);
	last->symbol = strdup("do_exit");
	begin(&f.sink);
	exec = enter(2, 'a', 0);
	enter(1, 'b', 0);
	enter(1, 'c', 1);
	enter(1, 'd', 2);
	call(1, 'c', 1);
	leave(1, 'a', 0, exec);
	expect("2+a 1+b 1+c 1+do_exit 1!do_exit 1!c 1!b 1+c 1-c 1-a ");
}

TEST(halves_of_two_calls_are_not_paired)
{
	reset();
	begin(&f.sink);
	enter(1, 'a', 0);
	lose(500);
	f.now += 500;
	leave(1, 'a', 0, f.now - 100);
	expect("1+a 1?a 1+a 1?a ");
}

/* The local clock of the second CPU is a second ahead, which only the exit's own times show. */
TEST(a_call_that_migrates_between_skewed_clocks_is_timed_by_its_records)
{
	uint64_t called;

	reset();
	f.config.monotonic = f.config.skewed = true;
	begin(&f.sink);
	called = enter(1, 'a', 0);
	f.cpu = 1;
	feed((struct record){ 302, .tid = 1, { ADDRESS('a') + 4, 0, called, called + 1000000000 } },
	     56);
	expect("1+a 1-a ");
	assert_int_equal(f.last_duration_ns, 10);
}

/* The exits' own times are far from the records'. Only the first call spans its gap. */
TEST(gaps_are_judged_on_the_monotonic_clock)
{
	const uint64_t local = 77000000000, ms = 1000000;

	reset();
	f.config.monotonic = true;
	f.now = 5 * ms;
	begin(&f.sink);
	for (uint64_t took = 9 * ms; took > 4 * ms; took -= 4 * ms) {
		enter(1, 'a', 0);
		lose(8 * ms);
		f.now += 9 * ms;
		feed((struct record){ 302, .tid = 1, { ADDRESS('a') + 4, 0, local, local + took } },
		     56);
	}
	expect("1+a 1-a 1+a 1?a 1+a 1?a ");
}

/* A run of all functions, in which only roots have names: a, and the kernel's from i on. */
static void begin_with_wakeups(void)
{
	static const char *const names[] = { "irq_enter_rcu",	   "__sysvec_irq_work",
					     "__wake_up",	   "irq_exit_rcu",
					     "hrtimer_wakeup",	   "housekeeping_any_cpu",
					     "arch_irq_work_raise" };

	reset();
	f.config.trace = NULL;
	add_function(&f.roots, 'a');
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct probe *probe = probe_set_add(&f.roots, PROBE_KERNEL, names[i]);

		*vec_add(&probe->kernel_sites) =
			(struct kernel_site){ ADDRESS('i' + i), 0x100, strdup(names[i]) };
	}
	begin(&f.sink);
}

static void interrupt_by_irq_work(char work, int depth)
{
	uint64_t called;

	call(1, 'i', depth);
	called = enter(1, 'j', depth);
	call(1, work, depth + 1);
	leave(1, 'j', depth, called);
	call(1, 'l', depth);
}

TEST(the_buffers_interrupt_is_taken_out_and_other_irq_work_is_not)
{
	uint64_t called;

	begin_with_wakeups();
	called = enter(1, 'a', 0);
	interrupt_by_irq_work('k', 1);
	interrupt_by_irq_work('a', 1);
	leave(1, 'a', 0, called);
	expect("1+a 1+irq_enter_rcu 1-irq_enter_rcu 1+__sysvec_irq_work 1+a 1-a "
	       "1-__sysvec_irq_work 1+irq_exit_rcu 1-irq_exit_rcu 1-a ");
	assert_int_equal(f.last_duration_ns, 170 - (10 + 30 + 10));
}

TEST(the_buffers_request_is_taken_out_with_its_interrupt_and_another_request_is_not)
{
	uint64_t called, raised;

	begin_with_wakeups();
	called = enter(1, 'a', 0);
	call(1, 'n', 1);
	raised = enter(1, 'o', 1);
	interrupt_by_irq_work('k', 2);
	leave(1, 'o', 1, raised);
	call(1, 'o', 1);
	leave(1, 'a', 0, called);
	expect("1+a 1+arch_irq_work_raise 1-arch_irq_work_raise 1-a ");
	assert_int_equal(f.last_duration_ns, 150 - (10 + 90));
}

TEST(ptools_timer_is_taken_out_and_another_tasks_is_not)
{
	static const uint32_t sleepers[] = { OWN_TID, 5 };
	uint64_t called;

	begin_with_wakeups();
	called = enter(1, 'a', 0);
	for (size_t i = 0; i < ARRAY_SIZE(sleepers); i++) {
		uint64_t expired = enter(1, 'm', 1);

		feed((struct record){ 305, .tid = 1, { sleepers[i] } }, 16);
		leave(1, 'm', 1, expired);
	}
	leave(1, 'a', 0, called);
	expect("1+a 1+hrtimer_wakeup 1-hrtimer_wakeup 1-a ");
	assert_int_equal(f.last_duration_ns, 70 - 20);
}

static void switch_tasks(uint32_t prev, uint64_t state, uint32_t next)
{
	feed((struct record){ 306, .tid = prev, { prev, state, next } }, 32);
}

TEST(ptools_turn_is_taken_out_of_a_preempted_call_and_not_out_of_a_sleep)
{
	static const uint64_t preempted = 0x100, asleep = 1;
	uint64_t called;

	reset();
	begin(&f.sink);
	called = enter(1, 'a', 0);
	switch_tasks(1, preempted, OWN_TID);
	f.now += 5000;
	switch_tasks(OWN_TID, asleep, 1);
	switch_tasks(1, asleep, OWN_TID);
	f.now += 700;
	switch_tasks(OWN_TID, asleep, 1);
	leave(1, 'a', 0, called);
	expect("1+a 1-a ");
	assert_int_equal(f.last_duration_ns, 40 + 700);
}

TEST(a_turn_of_two_threads_is_taken_out_unless_the_task_has_moved_away)
{
	static const uint64_t preempted = 0x100, asleep = 1;
	/* The task itself, a third one, and the idle task. */
	static const struct {
		uint32_t next;
		uint64_t duration_ns;
	} ends[] = { { 1, 20 }, { 2, 20 }, { 0, 20 + 5020 } };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		uint64_t called;

		reset();
		begin(&f.sink);
		called = enter(1, 'a', 0);
		switch_tasks(1, preempted, READER_TID);
		f.now += 2000;
		switch_tasks(READER_TID, asleep, OWN_TID);
		f.now += 3000;
		switch_tasks(OWN_TID, asleep, ends[i].next);
		leave(1, 'a', 0, called);
		expect("1+a 1-a ");
		assert_int_equal(f.last_duration_ns, ends[i].duration_ns);
	}
}

static void wake_task(uint32_t waker, uint8_t flags, uint32_t sleeper)
{
	feed((struct record){ 305, flags, .tid = waker, { sleeper } }, 16);
}

static void assert_wait(enum wait_end end, uint32_t by_tid, uint64_t ns, uint64_t runnable_ns)
{
	assert_int_equal(f.last_wait.wait.end, end);
	assert_int_equal(f.last_wait.wait.by_tid, by_tid);
	assert_int_equal(f.last_wait.duration_ns, ns);
	assert_int_equal(f.last_wait.wait.runnable_ns, runnable_ns);
}

TEST(a_wait_is_blocked_until_its_wake_up_and_then_runnable)
{
	static const uint64_t preempted = 0x100, asleep = 1;
	static const uint8_t hard = 0x08, soft = 0x10;

	reset();
	f.config.off_cpu = f.config.wakers = true;
	begin(&f.sink);
	enter(1, 'a', 0);
	for (uint8_t flags = 0; flags <= (hard | soft); flags += hard) {
		switch_tasks(1, asleep, 2);
		f.now += 500;
		wake_task(3, flags, 1);
		switch_tasks(2, asleep, 1);
		if (flags)
			assert_wait(flags & hard ? WAIT_WOKEN_BY_INTERRUPT : WAIT_WOKEN_BY_SOFTIRQ,
				    0, 520, 10);
		else
			assert_wait(WAIT_WOKEN_BY_TASK, 3, 520, 10);
	}
	/* The waker was quicker than the sleeper's switch. */
	wake_task(4, 0, 1);
	switch_tasks(1, asleep, 2);
	switch_tasks(2, asleep, 1);
	assert_wait(WAIT_WOKEN_BY_TASK, 4, 10, 10);
	/* It was preempted on its way to sleep. */
	switch_tasks(1, preempted, 2);
	wake_task(3, 0, 1);
	switch_tasks(5, asleep, 1);
	assert_wait(WAIT_PREEMPTED, 5, 20, 20);
	/* Another task ran between two of ptool's threads. */
	switch_tasks(1, preempted, READER_TID);
	switch_tasks(READER_TID, asleep, 6);
	switch_tasks(6, asleep, OWN_TID);
	switch_tasks(OWN_TID, asleep, 1);
	assert_wait(WAIT_PREEMPTED, 6, 10, 10);
	/* One wake-up found it awake, and the run ends before another comes. */
	wake_task(3, 0, 1);
	switch_tasks(1, asleep, 2);
	f.now += 70;
	expect("1+a 1!a ");
	assert_wait(WAIT_BLOCKED, 0, 70, 0);
}

#define STEPS 20000
#define DEPTH_MAX 6

/* By the step in which the call began. */
static struct {
	uint32_t tid;
	uint64_t duration_ns;
} truth[STEPS + 1];

static uint64_t true_duration(uint32_t tid, uint64_t start_ns)
{
	assert_int_equal(truth[(start_ns - 1000) / 10].tid, tid);
	return truth[(start_ns - 1000) / 10].duration_ns;
}

/* Random calls on random CPUs, which now and then drop a run of records. Returns the calls seen. */
static uint64_t simulate(uint64_t seed, bool lossy)
{
	struct {
		char function;
		uint64_t called;
	} stacks[TASKS][DEPTH_MAX];
	uint64_t dropping_until[2] = {}, entries = 0;
	int depths[TASKS] = {};

	for (int step = 1; step <= STEPS; step++) {
		uint32_t task = random_next(&seed) % TASKS;
		int *depth = &depths[task];
		bool enters = !*depth || (*depth < DEPTH_MAX && random_next(&seed) % 2), dropped;
		__auto_type frame = &stacks[task][enters ? (*depth)++ : --*depth];

		f.cpu = random_next(&seed) % 2;
		if (lossy && f.now >= dropping_until[f.cpu] && random_next(&seed) % 50 == 0) {
			dropping_until[f.cpu] = f.now + 10 * (1 + random_next(&seed) % 60);
			lose(dropping_until[f.cpu] - f.now + 10);
		}
		dropped = f.now < dropping_until[f.cpu];
		if (enters) {
			frame->function = 'a' + random_next(&seed) % 2;
			frame->called = f.now + 9;
			truth[step].tid = task + 1;
		} else {
			truth[(frame->called + 1 - 1000) / 10].duration_ns =
				f.now + 9 - frame->called;
		}
		if (dropped)
			f.now += 10;
		else if (enters)
			enter(task + 1, frame->function, *depth - 1);
		else
			leave(task + 1, frame->function, *depth, frame->called);
		entries += enters;
	}
	return entries;
}

TEST(no_duration_is_made_up_and_no_call_counts_twice)
{
	for (uint64_t seed = 0; seed < 10; seed++) {
		uint64_t began;

		reset();
		f.true_duration = true_duration;
		begin(&f.sink);
		began = simulate(seed, seed > 0);
		assert_int_equal(decoder_finish(f.decoder, f.now), 0);
		assert_int_equal(f.counts[EVENT_ENTER], f.counts[EVENT_RETURN] +
								f.counts[EVENT_MISSED] +
								f.counts[EVENT_UNFINISHED]);
		assert_in_range(f.counts[EVENT_ENTER], seed ? began / 2 : began, began);
		assert_true(f.counts[EVENT_RETURN] > began / 3);
		assert_int_equal(f.counts[EVENT_MISSED] > 0, seed > 0);
	}
}

TEST(a_split_part_continues_its_functions_call)
{
	struct probe_set *set = &f.all;
	struct result result = {};
	struct sink *sink;
	uint64_t called;

	reset();
	*vec_add(&set->probes.items[0].kernel_sites) =
		(struct kernel_site){ ADDRESS('p'), 0x100, strdup("a.part.0"), .split = true };
	assert_int_equal(latency_sink_create(set, NULL, &sink), 0);
	begin(sink);
	called = enter(1, 'a', 0);
	call(1, 'p', 1);
	leave(1, 'a', 0, called);
	call(1, 'p', 0); /* from a caller that has the rest inlined */
	enter(1, 'b', 0);
	call(1, 'p', 1);
	expect("");
	assert_int_equal(sink->ops->snapshot(sink, &result, true), 0);
	assert_int_equal(result.series.count, FUNCTIONS);
	assert_int_equal(result.series.items[0].count, 3);
	assert_int_equal(result.series.items[0].total_ns, 30 + 10 + 10);
	assert_int_equal(result.series.items[1].unfinished, 1);
	result_clear(&result);
	sink_destroy(sink);
}

#define HEADER(type, delta) ((type) | (delta) << 5)

TEST(a_page_with_every_kind_of_header)
{
	static const struct ftrace_layout layout = { .page_size = 128, .page_data = 16 };
	/* clang-format off */
	const uint32_t page[32] = {
		1000, 0, 60 | PAGE_LOST | PAGE_LOST_STORED, UINT32_MAX,
		HEADER(PAGE_TIME_EXTEND, 5), 1,
		HEADER(1, 2), 0xaa,
		HEADER(PAGE_PADDING, 3), 8, 0,
		HEADER(PAGE_TIME_STAMP, 7), 2,
		HEADER(PAGE_LONG_RECORD, 1), 12, 0xbb, 0,
		HEADER(PAGE_PADDING, 0), 0,
		42, 0,
	};
	/* clang-format on */
	struct page_cursor at = { .record = (const char *)page };
	uint64_t lost;

	assert_true(page_open(&at, &layout, (const char *)page, &lost));
	assert_int_equal(lost, 42);
	assert_true(page_next(&at));
	assert_int_equal(at.time_ns, 1000 + (1 << 27) + 5 + 2);
	assert_int_equal(field32(at.record, 0), 0xaa);
	assert_true(page_next(&at));
	assert_int_equal(at.time_ns, (2 << 27) + 7 + 1);
	assert_int_equal(at.size, 8);
	assert_int_equal(field32(at.record, 0), 0xbb);
	assert_false(page_next(&at));
}

TEST(no_record_reaches_past_its_page)
{
	static const struct ftrace_layout layout = { .page_size = 256, .page_data = 16 };
	uint64_t seed = 1, page[32], lost;
	struct page_cursor at = {};

	for (int round = 0; round < 20000; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(page); i++)
			page[i] = random_next(&seed) & (round % 2 ? UINT64_MAX : 0x3f0000003f);
		page_open(&at, &layout, (char *)page, &lost);
		while (page_next(&at))
			assert_true(at.record + at.size <= (char *)page + sizeof(page));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_interrupt_just_before_an_exit_misses_nothing),
		cmocka_unit_test(a_call_belongs_to_the_cpu_where_it_began),
		cmocka_unit_test(idle_tasks_are_apart_and_ptool_is_left_out),
		cmocka_unit_test(roots_pruning_and_depth),
		cmocka_unit_test(arguments_are_named_and_printed_by_their_types),
		cmocka_unit_test(threads_are_followed_and_children_are_not),
		cmocka_unit_test(a_listed_thread_is_followed_though_its_parent_was_not_listed),
		cmocka_unit_test(exec_in_a_thread_changes_its_id),
		cmocka_unit_test(a_leader_that_dies_of_an_exec_misses_nothing),
		cmocka_unit_test(halves_of_two_calls_are_not_paired),
		cmocka_unit_test(
			a_call_that_migrates_between_skewed_clocks_is_timed_by_its_records),
		cmocka_unit_test(gaps_are_judged_on_the_monotonic_clock),
		cmocka_unit_test(the_buffers_interrupt_is_taken_out_and_other_irq_work_is_not),
		cmocka_unit_test(ptools_timer_is_taken_out_and_another_tasks_is_not),
		cmocka_unit_test(
			the_buffers_request_is_taken_out_with_its_interrupt_and_another_request_is_not),
		cmocka_unit_test(a_turn_of_two_threads_is_taken_out_unless_the_task_has_moved_away),
		cmocka_unit_test(
			ptools_turn_is_taken_out_of_a_preempted_call_and_not_out_of_a_sleep),
		cmocka_unit_test(no_duration_is_made_up_and_no_call_counts_twice),
		cmocka_unit_test(a_split_part_continues_its_functions_call),
		cmocka_unit_test(a_page_with_every_kind_of_header),
		cmocka_unit_test(no_record_reaches_past_its_page),
		cmocka_unit_test(a_wait_is_blocked_until_its_wake_up_and_then_runnable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
