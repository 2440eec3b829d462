"""The light log: every step of the job, from samples that one thread takes and writes."""
