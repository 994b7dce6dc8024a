"""Reading rows: batches, threads and partitions, and the accumulators that they feed."""
