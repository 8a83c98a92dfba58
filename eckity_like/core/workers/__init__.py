"""Where evaluations run: here, in threads, in processes or on a cluster."""
