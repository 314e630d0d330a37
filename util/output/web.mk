# The assembler embeds these, so the compiler's dependency files do not list them.
$(O)/util/output/page.o: util/output/web/page.css util/output/web/page.js
$(O)/util/output/flame.o: util/output/web/flame.js
$(O)/util/output/latency_page.o: util/output/web/latency.js
