//! The folder in which one process keeps its state: its lock, and the process's id.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use uuid::Uuid;

use crate::error::{Error, Result};

/// Locked for as long as the process runs, and holds its id.
const PROCESS_FILE: &str = "process.id";

pub(super) struct Folder {
    pub path: PathBuf,
    pub process_id: Uuid,
    _lock: File,
    _temporary: Option<TempDir>,
}

impl Folder {
    pub fn lock(path: PathBuf) -> Result<Self> {
        let unusable = |error: io::Error| {
            let advice = "set `state.dir` to a writable folder on a disk with free space";
            Error::from(format!("cannot keep state in `{}`: {error}; {advice}", path.display()))
        };
        let mut file = open_process_file(&path).map_err(unusable)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => unusable(error),
            TryLockError::WouldBlock => Error::from(format!(
                "another process is using the state in `{}`; stop it, or give each process its own `state.dir`",
                path.display()
            )),
        })?;
        let process_id = read_or_choose_id(&mut file).map_err(unusable)?;
        Ok(Self { path, process_id, _lock: file, _temporary: None })
    }

    /// A new folder, which is deleted when this is dropped.
    pub fn temporary() -> Result<Self> {
        let temporary = TempDir::with_prefix("streams-state-")?;
        let folder = Self::lock(temporary.path().to_owned())?;
        Ok(Self { _temporary: Some(temporary), ..folder })
    }
}

fn open_process_file(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    let mut builder = fs::DirBuilder::new();
    // By default it lies in the temporary folder, where other users could read it.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    File::options().read(true).write(true).create(true).truncate(false).open(folder.join(PROCESS_FILE))
}

fn read_or_choose_id(file: &mut File) -> io::Result<Uuid> {
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    if let Ok(id) = Uuid::try_parse_ascii(text.trim_ascii()) {
        return Ok(id);
    }
    let id = Uuid::new_v4();
    file.set_len(0)?;
    file.rewind()?;
    writeln!(file, "{id}")?;
    Ok(id)
}
