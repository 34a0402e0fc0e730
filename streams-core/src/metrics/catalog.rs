//! Every metric. To add one, add a line here and a row to `docs/operations.md`.

use super::{Counter, Family, Gauge, Histogram, Stopwatch};

macro_rules! catalog {
    ($($constant:ident: $kind:ident $name:literal [$($label:ident),*] $help:literal;)*) => {
        $(pub(crate) const $constant: Family<$kind, { <[&str]>::len(&[$(stringify!($label)),*]) }> =
            Family::new(concat!("streams_", $name), [$(stringify!($label)),*], $help);)*

        #[test]
        fn every_metric_is_documented() {
            let page = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/operations.md"));
            $(assert!(page.contains(concat!("`", $name, "`")), "`{}` is not in docs/operations.md", $name);)*
        }
    };
}

catalog! {
    STATE: Gauge "state" [state] "1 for the state that the instance is in.";
    STATE_TIME: Stopwatch "state_seconds_total" [state] "Time spent in each state.";
    REBALANCES: Counter "rebalances_total" [] "Plans that this instance has taken part in.";
    TASK_STATE: Gauge "task_state" [task, worker, state] "1 for each task here: running, restoring or standby.";
    WORKER_BUSY: Stopwatch "worker_busy_seconds_total" [worker] "Time spent processing, committing and restoring.";
    WORKER_IDLE: Stopwatch "worker_idle_seconds_total" [worker] "Time spent waiting for work.";
    COMMIT_TIME: Histogram "commit_seconds" [] "How long commits take.";
    RECORD_AGE: Histogram "record_age_seconds" [topic] "From the timestamp of each commit's oldest record to the commit.";
    RECOVERIES: Counter "recoveries_total" [] "Times that a worker went back to its last commit.";
    DEAD_LETTERS: Counter "dead_letters_total" [topic, stage] "Bad records set aside, by their topic and what failed.";
    RETRIES: Counter "retries_total" [topic] "Times that a record met an outage, and was put off.";
    ERRORS: Counter "errors_total" [] "Failures, passing or fatal, that the live page lists.";

    CONSUMED_RECORDS: Counter "consumed_records_total" [topic] "Records read.";
    CONSUMED_BYTES: Counter "consumed_bytes_total" [topic] "Bytes of the keys and values read.";
    PRODUCED_RECORDS: Counter "produced_records_total" [topic] "Records written.";
    PRODUCED_BYTES: Counter "produced_bytes_total" [topic] "Bytes of the keys and values written.";
    PRODUCER_QUEUE: Gauge "producer_queue_records" [worker] "Records that the broker has not acknowledged yet.";
    COMMITTED_OFFSET: Gauge "committed_offset" [topic, partition] "The offset at which a restart would resume.";
    END_OFFSET: Gauge "end_offset" [topic, partition] "The high watermark, as last heard.";
    LAG: Gauge "lag_offsets" [topic, partition] "From the committed offset to the end.";
    STREAM_TIME: Gauge "stream_time_seconds" [task] "The highest record timestamp seen, since the Unix epoch.";
    TASK_IDLE: Gauge "task_idle_seconds" [task] "Time since the task last took a record, or opened.";

    OPERATOR_RECORDS: Counter "operator_records_total" [node] "Records that an operator has sent on.";
    OPERATOR_EVENTS: Counter "operator_events_total" [operator, event] "Late and unmatched records, windows, and your own counters.";
    UNFINISHED_RECORDS: Gauge "unfinished_records" [operator] "Records that an async processor or an emitter holds.";
    CALL_TIME: Histogram "call_seconds" [operator] "How long each try of an async call or of an emitter's batch takes.";
    COMPONENT_TIME: Histogram "component_seconds" [name] "Time spent in a pipeline's component, with attachProcessingTimer.";

    RESTORED_RECORDS: Counter "restored_records_total" [store] "Changelog records applied, by restores and standbys.";
    RESTORE_LAG: Gauge "restore_lag_offsets" [store, partition] "What a restore or a standby has yet to apply.";
    RESTORE_LENGTH: Gauge "restore_length_offsets" [store, partition] "The length of the changelog that it follows.";
    CACHE_ENTRIES: Gauge "store_cache_entries" [store, partition] "Entries in memory.";
    CACHE_BYTES: Gauge "store_cache_bytes" [store, partition] "An estimate of the memory that they take.";
    DISK_BYTES: Gauge "store_disk_bytes" [store, partition] "The size of RocksDB's table files.";
    DISK_TIME: Histogram "store_disk_seconds" [store, operation] "Checkpoints, scans, and one read in 64.";
    QUERY_TIME: Histogram "query_seconds" [store] "How long HTTP queries take, with forwarding.";
    ROCKSDB_MEMORY: Gauge "rocksdb_memory_bytes" [] "The block cache, with indexes and filters.";
}
