/* Keeps a recording's binaries in perf's build-id cache, so that they outlive a rebuild. */
#pragma once

/*
 * Of the finished recording at path: the binaries that its sampled processes or their ancestors
 * mapped, and the kernel's symbols. What is in the cache already, or is gone, is passed over.
 */
int keep_builds(const char *path);
