# The assembler embeds these, so the compiler's dependency files do not list them.
$(O)/util/render/html/page.o: util/render/html/web/page.css util/render/html/web/page.js
$(O)/util/render/html/flame.o: util/render/html/web/flame.js util/render/html/web/flame_graph.js
$(O)/util/render/html/latency.o: util/render/html/web/latency.js util/render/html/web/why.js
