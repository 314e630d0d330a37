#include "util/symbols/packed_names.h"

#include <string.h>
#include <sys/param.h>

/* The kernel's KSYM_NAME_LEN, and the type. */
#define TEXT_SIZE (512 + 1)
/* In a length's first byte, this says that it has a second. */
#define LONG_LENGTH 0x80
#define ENTRY_SIZE_MAX (2 + TEXT_SIZE)

/* What the first two tokens of a name say about it. */
enum pair_verdict {
	PAIR_UNSEEN,
	PAIR_UNWANTED,
	PAIR_MAYBE,
};

struct token {
	const char *text;
	size_t length;
	uint64_t start; /* its first eight bytes */
};

static bool read_tokens(const struct packed_names *packed, struct token *tokens)
{
	for (size_t i = 0; i < PACKED_TOKENS; i++) {
		struct token *token = &tokens[i];

		if (packed->token_offsets[i] >= packed->tokens_size)
			return false;
		*token = (struct token){ packed->tokens + packed->token_offsets[i] };
		token->length = strlen(token->text);
		memcpy(&token->start, token->text, MIN(token->length, sizeof(token->start)));
	}
	return true;
}

/* The first eight bytes of a name. Its first token may hold the type alone, or more. */
static uint64_t start_of(const struct token *tokens, const uint8_t *code, const uint8_t *end)
{
	const struct token *first = &tokens[*code++];
	char text[2 * sizeof(uint64_t) + 1] = {};
	size_t length = first->length;
	uint64_t start;

	memcpy(text, &first->start, sizeof(start));
	if (length > sizeof(start))
		text[sizeof(start)] = first->text[sizeof(start)];
	for (; length <= sizeof(start) && code < end; code++) {
		memcpy(text + length, &tokens[*code].start, sizeof(start));
		length += tokens[*code].length;
	}
	memcpy(&start, text + 1, sizeof(start));
	return start;
}

/* Whether a name that begins with these two tokens can be a wanted one, whatever follows. */
static bool may_be_wanted(const struct token *tokens, const uint8_t *code,
			  const struct name_start *wanted, size_t count)
{
	size_t known = tokens[code[0]].length + tokens[code[1]].length - 1;
	uint64_t start = start_of(tokens, code, code + 2), mask = 0;

	memset(&mask, 0xff, MIN(known, sizeof(mask)));
	for (size_t i = 0; i < count; i++) {
		if (!((start ^ wanted[i].bytes) & wanted[i].mask & mask))
			return true;
	}
	return false;
}

static int visit_name(const struct token *tokens, const uint8_t *code, const uint8_t *end,
		      symbol_visitor *visit, void *context)
{
	char text[TEXT_SIZE + 1];
	size_t length = 0;

	for (; code < end; code++) {
		const struct token *token = &tokens[*code];

		if (length + token->length > TEXT_SIZE)
			return -EINVAL;
		memcpy(text + length, token->text, token->length);
		length += token->length;
	}
	text[length] = '\0';
	return length ? visit(context, &(struct symbol){ .name = text + 1 }) : -EINVAL;
}

int packed_names_scan(const struct packed_names *packed, const struct name_start *wanted,
		      size_t wanted_count, symbol_visitor *visit, void *context)
{
	const uint8_t *code = NULL, *end = NULL;
	size_t read = 0; /* the offset in the names that end stands for */
	uint8_t verdicts[PACKED_TOKENS][PACKED_TOKENS] = {};
	struct token tokens[PACKED_TOKENS];
	int err = read_tokens(packed, tokens) ? 0 : -EINVAL;

	for (uint32_t i = 0; !err && i < packed->count; i++) {
		uint8_t *verdict, single = PAIR_MAYBE;
		size_t length;

		if (end - code < ENTRY_SIZE_MAX && read < packed->names_size) {
			size_t offset = read - (end - code);
			size_t size = MIN(packed->names_size - offset, packed->piece_size);

			code = packed->read_names(packed->source, offset, size);
			if (!code)
				return -EINVAL;
			end = code + size;
			read = offset + size;
		}
		if (end - code < 2)
			return -EINVAL;
		length = *code++;
		if (length & LONG_LENGTH)
			length = (length - LONG_LENGTH) | (size_t)*code++ << 7;
		if (!length || length > (size_t)(end - code))
			return -EINVAL;
		verdict = length > 1 ? &verdicts[code[0]][code[1]] : &single;
		if (*verdict == PAIR_UNSEEN)
			*verdict = may_be_wanted(tokens, code, wanted, wanted_count)
					   ? PAIR_MAYBE
					   : PAIR_UNWANTED;
		if (*verdict == PAIR_MAYBE &&
		    name_starts_like_any(start_of(tokens, code, code + length), wanted,
					 wanted_count))
			err = visit_name(tokens, code, code + length, visit, context);
		code += length;
	}
	/* Only padding follows the last name. */
	return !err && packed->names_size - read + (end - code) >= sizeof(uint64_t) ? -EINVAL : err;
}
