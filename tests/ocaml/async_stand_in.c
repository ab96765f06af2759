/* Debian does not package Async. Its scheduler links a stub of this name. */
void dump_core_on_job_delay_watch(void) {}
