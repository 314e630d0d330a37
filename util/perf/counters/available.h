/* What this user can do with perf events here. Each tries it; an error has cause and remedy. */
#pragma once

/* On one's own tasks, in user mode. */
int available_hardware_events(void);
int available_software_events(void);

int available_kernel_sampling(void);
int available_cpu_sampling(void);
int available_intel_pt(void);

/* Not for this user, but for any. */
int available_sampling_without_root(void);
