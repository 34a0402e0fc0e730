//! The RocksDB back end.
//!
//! A checkpoint is already sorted and deduplicated, so it is written as one table file and ingested. That is atomic
//! and durable without a write-ahead log, and leaves the memtables empty: only the block cache grows with the data.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, Cache, DB, DBCompressionType, InfoLogger, IngestExternalFileOptions,
    LogLevel, Options, ReadOptions, SstFileWriter,
};

use super::backend::{Database, Drive, Put, Visit};
use super::bytes::Direction;
use crate::error::Result;

const INCOMING: &str = "incoming.tmp";
/// What an open database with a few tables allocates outside the block cache, as measured.
const DATABASE_COST: usize = 160 << 10;

/// A folder with a database in each subfolder.
pub(super) struct RocksDrive {
    folder: PathBuf,
    options: Options,
    blocks: Cache,
}

impl RocksDrive {
    pub fn new(folder: &Path, block_cache: usize) -> Self {
        // Each database keeps several files open, and the usual soft limit of 1,024 would do for only a hundred.
        if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
            tracing::warn!("cannot raise the limit on open files: {error}");
        }
        let mut tables = BlockBasedOptions::default();
        let blocks = Cache::new_lru_cache(block_cache);
        tables.set_block_cache(&blocks);
        tables.set_bloom_filter(10.0, false);
        // Indexes and filters count against the cache, in pieces, so that a miss never reloads a whole one.
        tables.set_cache_index_and_filter_blocks(true);
        tables.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
        tables.set_partition_filters(true);
        tables.set_pin_top_level_index_and_filter(true);

        let mut options = Options::default();
        options.create_if_missing(true);
        options.set_block_based_table_factory(&tables);
        options.set_compression_type(DBCompressionType::Lz4);
        options.set_max_file_opening_threads(1);
        // By default each database takes three buffers of 64 KiB, a log file, and 4 MiB of disk for its manifest.
        let log = |_, message: &str| tracing::debug!(target: "rocksdb", "{message}");
        options.set_info_logger(InfoLogger::new_callback_logger(LogLevel::Warn, log));
        options.set_writable_file_max_buffer_size(16 << 10);
        options.set_manifest_preallocation_size(0);
        options.set_table_cache_num_shard_bits(0);
        options.set_stats_dump_period_sec(0);
        options.set_stats_persist_period_sec(0);
        Self { folder: folder.to_owned(), options, blocks }
    }
}

impl Drive for RocksDrive {
    fn list(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            names.extend(entry?.file_name().into_string());
        }
        Ok(names)
    }

    fn open(&self, name: &str) -> Result<Box<dyn Database>> {
        let database = DB::open(&self.options, self.folder.join(name))?;
        Ok(Box::new(Rocks { database, options: self.options.clone(), reading: ReadOptions::default() }))
    }

    fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_dir_all(self.folder.join(name)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn memory(&self) -> usize {
        self.blocks.get_usage()
    }

    fn database_cost(&self) -> usize {
        DATABASE_COST
    }

    fn locate(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }
}

struct Rocks {
    database: DB,
    options: Options,
    reading: ReadOptions,
}

impl Database for Rocks {
    fn size(&self) -> u64 {
        self.database.property_int_value(rocksdb::properties::TOTAL_SST_FILES_SIZE).ok().flatten().unwrap_or(0)
    }

    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        let Some(found) = self.database.get_pinned_opt(key, &self.reading)? else { return Ok(false) };
        (*found).clone_into(value);
        Ok(true)
    }

    fn scan(&self, start: &[u8], end: &[u8], direction: Direction, visit: &mut Visit) -> Result<()> {
        let mut bounds = ReadOptions::default();
        bounds.set_iterate_range(start..end);
        let mut cursor = self.database.raw_iterator_opt(bounds);
        match direction {
            Direction::Forward => cursor.seek(start),
            Direction::Backward => cursor.seek_to_last(),
        }
        while cursor.item().is_some_and(|(key, value)| visit(key, value).is_continue()) {
            match direction {
                Direction::Forward => cursor.next(),
                Direction::Backward => cursor.prev(),
            }
        }
        Ok(cursor.status()?)
    }

    fn write(&self, fill: &mut dyn FnMut(&mut Put) -> Result<()>) -> Result<()> {
        let path = self.database.path().join(INCOMING);
        // A crash can leave this name linked to a live table, which writing through it would destroy.
        if path.try_exists()? {
            fs::remove_file(&path)?;
        }
        let mut table = SstFileWriter::create(&self.options);
        table.open(&path)?;
        fill(&mut |key, value| match value {
            Some(value) => Ok(table.put(key, value)?),
            None => Ok(table.delete(key)?),
        })?;
        table.finish()?;
        let mut ingesting = IngestExternalFileOptions::default();
        ingesting.set_move_files(true);
        Ok(self.database.ingest_external_file_opts(&ingesting, vec![path])?)
    }
}
