//! A PostgreSQL server of one test's own, which listens only on a socket in its folder.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use tempfile::TempDir;

use crate::succeed;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

/// Stopped and deleted when dropped.
pub struct Postgres {
    folder: TempDir,
    user: Option<u32>,
}

impl Postgres {
    /// Creates a database, and starts its server.
    pub fn create() -> Self {
        let folder = TempDir::new().unwrap();
        let user = (fs::metadata(folder.path()).unwrap().uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user).unwrap();
        let postgres = Self { folder, user };
        succeed(postgres.tool("initdb").args(["--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync"]));
        postgres.start();
        postgres
    }

    /// What a client connects with.
    pub fn connection_string(&self) -> String {
        format!("host={} user=test dbname=postgres", self.folder.path().display())
    }

    /// Starts the server, and waits until it takes connections.
    pub fn start(&self) {
        let options = format!("-c listen_addresses= -c unix_socket_directories={}", self.folder.path().display());
        succeed(self.tool("pg_ctl").args(["start", "--wait", "--log=log", "-o", &options]));
    }

    /// Stops the server as a crash would.
    pub fn crash(&self) {
        succeed(&mut self.stop());
    }

    /// The rows of a query, with `|` between their columns. `None` if it fails.
    pub fn query(&self, sql: &str) -> Option<Vec<String>> {
        let mut psql = self.tool("psql");
        let output = psql.args(["-X", "-At", "-c", sql, &self.connection_string()]).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect())
    }

    fn stop(&self) -> Command {
        let mut command = self.tool("pg_ctl");
        command.args(["stop", "--wait", "--mode=immediate"]);
        command
    }

    fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.folder.path()).env("PGDATA", self.folder.path().join("data")).env("LC_ALL", "C");
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop().output().ok();
    }
}
