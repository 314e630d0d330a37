/* The unwinder, on this program's own stack, with the C library's backtrace() as the judge. */
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "util/base/macros.h"
#include "util/symbols/elf_dwarf.h"
#include "util/symbols/unwind.h"

#include "tests/unit/unit.h"

#define NOINLINE __attribute__((noinline))
/* After a call, so that it does not become a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

extern char *__libc_stack_end;

struct segment {
	uint64_t start, size, offset;
	struct elf_file *file;
};

static VEC(struct segment) segments;
static uint64_t stack[8192];
static struct unwind_thread thread;
static struct unwind_frame frames[UNWIND_FRAMES_MAX];
static void *expected[UNWIND_FRAMES_MAX];
static size_t expected_count;

static int add_segments(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			void *context __attribute__((unused)))
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &info->dlpi_phdr[i];
		struct segment segment = { info->dlpi_addr + header->p_vaddr, header->p_memsz,
					   header->p_offset };
		const char *path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
		int err;

		if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
			continue;
		if (segment.start == getauxval(AT_SYSINFO_EHDR))
			err = elf_file_from_memory(path, (void *)segment.start, segment.size,
						   &segment.file);
		else
			err = elf_file_open(NULL, path, &segment.file);
		if (err || vec_push(&segments, segment))
			abort();
	}
	return 0;
}

static bool locate(void *context __attribute__((unused)), struct unwind_frame *frame)
{
	vec_for_each(segment, &segments) {
		if (frame->address - segment->start < segment->size) {
			frame->file = segment->file;
			frame->offset = frame->address - segment->start + segment->offset;
			return true;
		}
	}
	return false;
}

__attribute__((no_sanitize("address"))) static void copy_stack(uint64_t sp)
{
	const volatile uint64_t *word = (const uint64_t *)sp;
	size_t count = 0;

	while (count < ARRAY_SIZE(stack) && (const char *)word < __libc_stack_end)
		stack[count++] = *word++;
	thread.stack = stack;
	thread.stack_size = count * sizeof(*stack);
}

static NOINLINE void capture(void)
{
	ucontext_t context;
	const mcontext_t *saved = &context.uc_mcontext;

	expected_count = backtrace(expected, ARRAY_SIZE(expected));
	getcontext(&context);
#ifdef __x86_64__
	static const int numbers[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				       REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
				       REG_R12, REG_R13, REG_R14, REG_R15 };

	thread = (struct unwind_thread){ .machine = EM_X86_64, .pc = saved->gregs[REG_RIP] };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		unwind_set_register(&thread, i, saved->gregs[numbers[i]]);
	copy_stack(saved->gregs[REG_RSP]);
#else
	thread = (struct unwind_thread){ .machine = EM_AARCH64, .pc = saved->pc };
	for (size_t i = 0; i < UNWIND_ARM64_SP; i++)
		unwind_set_register(&thread, i, saved->regs[i]);
	unwind_set_register(&thread, UNWIND_ARM64_SP, saved->sp);
	copy_stack(saved->sp);
#endif
	KEEP_FRAME();
}

/* A sanitizer's backtrace() has a frame of its own, so the lists are matched from their ends. */
static size_t check_against_backtrace(void)
{
	size_t count = unwind(&thread, locate, NULL, frames), exact = 0;

	assert_in_range(expected_count - count, 0, 1);
	for (size_t i = 1; i < count; i++) {
		uint64_t before =
			(uint64_t)expected[expected_count - count + i] - frames[i].address;

		assert_in_range(before, 0, 1);
		exact += !before;
	}
	return exact;
}

static NOINLINE void realigned(size_t size)
{
	char aligned[64] __attribute__((aligned(64)));
	char *variable = __builtin_alloca(size);

	__asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
	capture();
	KEEP_FRAME();
}

static NOINLINE void recurse(unsigned int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		realigned(expected_count + 100);
	KEEP_FRAME();
}

TEST(callers_are_found_through_a_realigned_stack)
{
	recurse(20);
	assert_true(expected_count > 23);
	assert_int_equal(check_against_backtrace(), 0);
}

static void on_signal(int signal __attribute__((unused)))
{
	capture();
	KEEP_FRAME();
}

TEST(a_signal_frame_leads_to_the_interrupted_instruction)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	raise(SIGUSR1);
	assert_int_equal(check_against_backtrace(), 2);
}

#ifdef __x86_64__
/* As musl has it: with no CFI. */
void bare_restorer(void);
__asm__(".text; nop; bare_restorer: mov $15, %rax; syscall");

TEST(a_signal_frame_is_known_by_its_code)
{
	const unsigned long has_restorer = 0x04000000;
	const struct {
		void (*handler)(int);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { on_signal, has_restorer, bare_restorer };
	struct elf_file *mapped = segments.items[0].file;

	assert_int_equal(syscall(SYS_rt_sigaction, SIGUSR2, &action, NULL, sizeof(action.mask)), 0);
	raise(SIGUSR2);
	assert_int_equal(check_against_backtrace(), 2);
	assert_int_equal(elf_file_open_live(NULL, "/proc/self/exe", &segments.items[0].file), 0);
	assert_int_equal(check_against_backtrace(), 2);
	elf_file_close(segments.items[0].file);
	segments.items[0].file = mapped;
}
#endif

TEST(a_deep_stack_is_cut)
{
	recurse(UNWIND_FRAMES_MAX);
	assert_int_equal(unwind(&thread, locate, NULL, frames), UNWIND_FRAMES_MAX);
}

TEST(a_shorter_copy_gives_the_start_of_the_stack)
{
	struct unwind_frame whole[UNWIND_FRAMES_MAX];
	size_t previous;

	recurse(5);
	previous = unwind(&thread, locate, NULL, whole);
	while (thread.stack_size--) {
		size_t count = unwind(&thread, locate, NULL, frames);

		assert_in_range(count, 1, previous);
		assert_int_equal(frames[count - 1].address, whole[count - 1].address);
		previous = count;
	}
	assert_int_equal(previous, 1);
}

static inline __attribute__((always_inline)) void inner(void)
{
	capture();
	KEEP_FRAME();
}

static inline __attribute__((always_inline)) void outer(void)
{
	inner();
	KEEP_FRAME();
}

TEST(inlined_functions_are_named)
{
	const char *names[INLINES_MAX];

	outer();
	assert_true(unwind(&thread, locate, NULL, frames) > 2);
	if (!elf_file_has_section(frames[1].file, ".debug_info"))
		skip();
	assert_int_equal(elf_inlines_at(frames[1].file, frames[1].offset, names), 2);
	assert_string_equal(names[0], "inner");
	assert_string_equal(names[1], "outer");
	assert_int_equal(elf_inlines_at(frames[0].file, frames[0].offset, names), 0);
}

static bool locate_jit(void *context __attribute__((unused)), struct unwind_frame *frame)
{
	return frame->address < 0x1000;
}

static void check_addresses(const uint64_t *addresses, size_t count)
{
	assert_int_equal(unwind(&thread, locate_jit, NULL, frames), count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(frames[i].address, addresses[i]);
}

TEST(code_with_no_file_is_followed_by_frame_pointers)
{
	/* At 0x7000: a return address, and three frame records, of which the last points back. */
	uint64_t words[] = { 0x201, 0x7018, 0x301, 0x7028, 0x401, 0x7008, 0x501 };

	thread = (struct unwind_thread){ EM_X86_64, false, 0x100, .stack = words, sizeof(words) };
	unwind_set_register(&thread, UNWIND_X86_SP, 0x7000);
	unwind_set_register(&thread, UNWIND_X86_BP, 0x7008);
	check_addresses((uint64_t[]){ 0x100, 0x300, 0x400, 0x500 }, 4);
	thread.at_function_edge = true;
	check_addresses((uint64_t[]){ 0x100, 0x200, 0x300, 0x400, 0x500 }, 5);

	thread.machine = EM_AARCH64;
	words[4] |= 0x3aULL << 48; /* signed */
	unwind_set_register(&thread, UNWIND_ARM64_SP, 0x7000);
	unwind_set_register(&thread, UNWIND_ARM64_FP, 0x7008);
	unwind_set_register(&thread, UNWIND_ARM64_LR, 0x601);
	check_addresses((uint64_t[]){ 0x100, 0x600, 0x300, 0x400, 0x500 }, 5);
	thread.machine = EM_386;
	check_addresses((uint64_t[]){ 0x100 }, 1);
}

/* Code addresses and stack addresses, mostly, so that walks get somewhere. */
static uint64_t random_word(uint64_t *seed)
{
	const struct segment *segment = &segments.items[random_next(seed) % segments.count];
	uint64_t value = random_next(seed);

	if (value % 8 == 0)
		return value;
	return value % 8 < 3 ? 0x7000 + value / 8 % 64 * 8 : segment->start + value % segment->size;
}

TEST(any_bytes_are_safe)
{
	uint64_t seed = 1, deepest = 0;

	for (int round = 0; round < 3000; round++) {
		size_t words = random_next(&seed) % 64, count;
		autofree uint64_t *copy = calloc(words + 1, sizeof(*copy));

		thread = (struct unwind_thread){ round % 2 ? EM_X86_64 : EM_AARCH64, round % 3,
						 random_word(&seed), .stack = copy + 1, words * 8 };
		for (size_t i = 0; i < words; i++)
			copy[1 + i] = random_word(&seed);
		for (size_t i = 0; i < UNWIND_REGISTERS; i++)
			unwind_set_register(&thread, i, random_word(&seed));
		unwind_set_register(&thread, round % 2 ? UNWIND_X86_SP : UNWIND_ARM64_SP, 0x7000);
		count = unwind(&thread, locate, NULL, frames);
		assert_in_range(count, 1, UNWIND_FRAMES_MAX);
		deepest = count > deepest ? count : deepest;
	}
	assert_true(deepest > 4);
}

static struct elf_file *damaged_copy(const struct elf_file *file, uint64_t *seed)
{
	static const char *const sections[] = { ".eh_frame", ".eh_frame_hdr", ".debug_info",
						".debug_abbrev", ".debug_rnglists" };
	size_t size, section_size;
	const uint8_t *contents = elf_file_contents(file, &size);
	autofree uint8_t *copy = memcpy(malloc(size), contents, size);
	const char *name = sections[random_next(seed) % ARRAY_SIZE(sections)];
	uint64_t address;
	const uint8_t *section = elf_file_section_bytes(file, name, &address, &section_size);
	struct elf_file *damaged;

	for (size_t i = 0; section && i <= section_size / 200; i++)
		copy[section - contents + random_next(seed) % section_size] = random_next(seed);
	assert_int_equal(elf_file_from_memory("damaged", copy, size, &damaged), 0);
	return damaged;
}

TEST(damaged_tables_are_safe)
{
	struct segment *program = segments.items;
	struct elf_file *sound = program->file;
	const char *names[INLINES_MAX];
	uint64_t seed = 2;

	recurse(3);
	for (int round = 0; round < 100; round++) {
		program->file = damaged_copy(sound, &seed);
		for (int i = 0; i < 50; i++) {
			thread.pc = program->start + random_next(&seed) % program->size;
			assert_in_range(unwind(&thread, locate, NULL, frames), 1,
					UNWIND_FRAMES_MAX);
			assert_in_range(elf_inlines_at(program->file, frames[0].offset, names), 0,
					INLINES_MAX);
		}
		elf_file_close(program->file);
	}
	program->file = sound;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_are_found_through_a_realigned_stack),
		cmocka_unit_test(a_signal_frame_leads_to_the_interrupted_instruction),
#ifdef __x86_64__
		cmocka_unit_test(a_signal_frame_is_known_by_its_code),
#endif
		cmocka_unit_test(a_deep_stack_is_cut),
		cmocka_unit_test(a_shorter_copy_gives_the_start_of_the_stack),
		cmocka_unit_test(inlined_functions_are_named),
		cmocka_unit_test(code_with_no_file_is_followed_by_frame_pointers),
		cmocka_unit_test(any_bytes_are_safe),
		cmocka_unit_test(damaged_tables_are_safe),
	};
	int failed;

	dl_iterate_phdr(add_segments, NULL);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	vec_for_each(segment, &segments)
		elf_file_close(segment->file);
	vec_free(&segments);
	return failed;
}
