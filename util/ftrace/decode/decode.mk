# GCC would keep the page's cursor in vector registers, and move it in and out for each record.
$(O)/util/ftrace/decode/decoder.o: private ALL_CFLAGS += -fno-tree-slp-vectorize
$(O)/util/ftrace/decode/decoder.o: util/ftrace/decode/decode.mk
