/*
 * -e block: each request, from its first issue to the completion of its last byte. It is keyed by
 * its address, since its sector changes on the way.
 */
#pragma once

#include "bpf_skel/pairs/subjects.h"

#define REQUEST_OP_MASK 0xff
#define REQUEST_OP_DRIVER_IN 34
#define REQUEST_OP_DRIVER_OUT 35

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct gendisk {
	char disk_name[DISK_NAME_SIZE];
	__u64 diskseq;
};

struct request_queue {
	struct gendisk *disk;
};

struct request {
	struct request_queue *q;
	__u32 cmd_flags;
	unsigned int __data_len;
	__u64 __sector;
};

#pragma clang attribute pop

/* A tracepoint's typed pointers can be read directly, which is far cheaper. A kprobe's can't. */
#define MEMBER_OF(is_typed, pointer, member) \
	((is_typed) ? (pointer)->member : BPF_CORE_READ(pointer, member))

/* As a keyed call's stage. */
enum request_stage {
	REQUEST_ISSUED,
	REQUEST_SUBMITTED, /* its entry has only the owner */
	REQUEST_REQUEUED,
};

shared_inline __u64 request_tag(const struct request *request)
{
	return keyed_tag(loaded_constant(PAIR_SITE), address_of(request));
}

/* A disk's sequence number is never another's, as its address or its device number can be. */
shared_inline __u32 subject_of_disk(struct gendisk *disk, bool is_typed)
{
	int found = subject_find(loaded_constant(PAIR_SITE), MEMBER_OF(is_typed, disk, diskseq));
	struct subject *subject = new_subject(found);

	if (subject)
		bpf_core_read(subject->disk, DISK_NAME_SIZE, &disk->disk_name);
	return (__u16)found;
}

shared_inline void note_submitter(void *ctx, int index, struct keyed_call *entry)
{
	entry->is_wanted = current_is_wanted();
	if (!entry->is_wanted)
		return;
	keyed_note_owner(index, entry);
	keyed_note_stacks(ctx, index, false);
}

/* Another task can issue the request later, and merges can make it grow until then. */
SEC("?deferred")
int BPF_PROG(ptool_rq_submit, struct request *request)
{
	__u32 generation = READ_ONCE(current_generation);
	__u64 tag = request_tag(request);
	struct keyed_call *entry = keyed_entry(keyed_find(tag));
	int index;

	/* Where this runs at an insertion, that of a requeued request is not a submission. */
	if (generation == GENERATION_STOPPED || (entry && entry->stage == REQUEST_REQUEUED))
		return 0;
	index = keyed_open(tag, generation);
	entry = keyed_entry(index);
	if (!entry)
		return 0;
	entry->stage = REQUEST_SUBMITTED;
	note_submitter(ctx, index, entry);
	keyed_publish(index, tag, entry, generation);
	return 0;
}

/* The request has become part of another, and will never be issued. */
SEC("?deferred")
int BPF_PROG(ptool_rq_merge, struct request *request)
{
	__u32 generation = READ_ONCE(current_generation);
	int index = generation == GENERATION_STOPPED
			    ? -1
			    : keyed_seize(request_tag(request), KEYED_BUSY);

	if (index < 0)
		return 0;
	keyed_drop(index, generation, CELL_MISSED);
	keyed_set_tag(index, 0);
	return 0;
}

SEC("?deferred")
int BPF_PROG(ptool_rq_requeue, struct request *request)
{
	struct keyed_call *entry = keyed_entry(keyed_find(request_tag(request)));

	if (entry && entry->stage == REQUEST_ISSUED)
		entry->stage = REQUEST_REQUEUED;
	return 0;
}

shared_inline void issue_request(void *ctx, struct request *request, bool is_typed)
{
	struct hit hit = keyed_hit(ctx, bpf_get_current_task_btf());
	struct request_queue *queue = MEMBER_OF(is_typed, request, q);
	struct gendisk *disk = MEMBER_OF(is_typed, queue, disk);
	struct block_issue issue = { .request = address_of(request) };
	__u64 tag = request_tag(request);
	int index = keyed_find(tag);
	struct keyed_call *entry = keyed_entry(index);
	bool was_submitted;

	issue.op = MEMBER_OF(is_typed, request, cmd_flags) & REQUEST_OP_MASK;
	/* A driver's own commands are no I/O, and the disk's statistics leave them out too. */
	if (hit.generation == GENERATION_STOPPED || !disk || issue.op == REQUEST_OP_DRIVER_IN ||
	    issue.op == REQUEST_OP_DRIVER_OUT)
		return;
	if (entry && entry->stage == REQUEST_REQUEUED) {
		entry->stage = REQUEST_ISSUED;
		return;
	}
	if (loaded_constant(PAIR_FILLS_SOURCE)) {
		issue.bytes = MEMBER_OF(is_typed, request, __data_len);
		issue.disk_name = address_of(disk) + bpf_core_field_offset(disk->disk_name);
		issue.sector = MEMBER_OF(is_typed, request, __sector);
	}
	hit.source = &issue;
	hit.subject = subject_of_disk(disk, is_typed);
	was_submitted = entry && entry->stage == REQUEST_SUBMITTED;
	index = entry ? keyed_open(tag, hit.generation) : keyed_add(tag);
	entry = keyed_entry(index);
	if (unlikely(!entry)) {
		count_without_room();
		return;
	}
	if (loaded_constant(PAIR_NEEDS_OWNER)) {
		if (!was_submitted)
			note_submitter(ctx, index, entry);
		issue.submitter = entry->owner;
	}
	if ((!loaded_constant(PAIR_NEEDS_OWNER) || entry->is_wanted) && keyed_begin(&hit, entry))
		call_start(&hit, &entry->call);
	entry->stage = REQUEST_ISSUED;
	keyed_publish(index, tag, entry, hit.generation);
}

SEC("?deferred")
int BPF_PROG(ptool_rq_issue, struct request *request)
{
	issue_request(ctx, request, true);
	return 0;
}

SEC("?deferred")
int ptool_rq_start(struct pt_regs *ctx)
{
	issue_request(ctx, (struct request *)PT_REGS_PARM1(ctx), false);
	return 0;
}

/*
 * Several programs see each completion, since the kernel skips one that is already running on the
 * CPU. The first ends the call. A flush can complete a request that was never issued.
 */
shared_inline void complete_request(void *ctx, struct request *request, __u8 status, __u32 bytes,
				    bool is_typed)
{
	struct hit hit = keyed_hit(ctx, bpf_get_current_task_btf());
	struct pair_result completion = { status };

	hit.source = &completion;
	hit.shares_tally = true;
	if (hit.generation != GENERATION_STOPPED &&
	    bytes >= MEMBER_OF(is_typed, request, __data_len))
		keyed_finish(&hit, request_tag(request));
}

SEC("?deferred")
int BPF_PROG(ptool_rq_done, struct request *request, __u8 status, __u32 bytes)
{
	complete_request(ctx, request, status, bytes, true);
	return 0;
}

SEC("?deferred")
int ptool_rq_update(struct pt_regs *ctx)
{
	complete_request(ctx, (struct request *)PT_REGS_PARM1(ctx), PT_REGS_PARM2(ctx),
			 PT_REGS_PARM3(ctx), false);
	return 0;
}
