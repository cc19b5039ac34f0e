//! A random workload.
